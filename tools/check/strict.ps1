# Runs the script in $__encoded, and ends at its first failing statement. It must work in Windows PowerShell 5.1.
# It travels on a command line, so it has no double quotes.

# The exit code of the statement that has just run. $ok is its $?, which is false also for a failure left of a pipe.
function __status($ok, [switch]$ignoresErrors, [switch]$redirectsErrors, [switch]$takesFirst) {
  $code = $global:LASTEXITCODE
  if ($global:__leftCode) { $code = $global:__leftCode }
  # Select-Object -First ends the program before it, as SIGPIPE would.
  if ($takesFirst -and ($code -eq -1 -or $code -eq 141)) { return 0 }
  if ($code) { return $code }
  if ($ok -or $ignoresErrors) { return 0 }
  # 5.1 makes an error of each line that a program writes to a redirected standard error.
  $real = @($global:Error | Where-Object { $_.FullyQualifiedErrorId -notlike 'NativeCommandError*' })
  if ($redirectsErrors -and $global:Error.Count -and -not $real.Count) { return 0 }
  return 1
}
function __reset { $global:LASTEXITCODE = 0; $global:__leftCode = 0; $global:Error.Clear() }
function __note {
  process { , $_ }
  end { if (-not $global:__leftCode) { $global:__leftCode = $global:LASTEXITCODE } }
}
# Windows has no such program for `|| true`.
function true { }

function __strict($text) {
  $ErrorActionPreference = 'Stop'
  $parser = [Management.Automation.Language.Parser]
  $tokens = $null
  $errors = $null

  # 5.1 knows && and || as tokens only. They become separators, and their meaning is added below.
  $null = $parser::ParseInput($text, [ref]$tokens, [ref]$errors)
  $operators = @{}
  foreach ($token in $tokens | Where-Object { $_.Kind -eq 'AndAnd' -or $_.Kind -eq 'OrOr' }) {
    $operators[$token.Extent.StartOffset] = $token.Text
    $text = $text.Remove($token.Extent.StartOffset, 2).Insert($token.Extent.StartOffset, '; ')
  }
  $tree = $parser::ParseInput($text, [ref]$tokens, [ref]$errors)
  if ($errors) { throw ('line {0}: {1}' -f $errors[0].Extent.StartLineNumber, $errors[0].Message) }
  if (-not $tree.EndBlock.Statements.Count) { throw 'it has no command' }

  $inserts = New-Object Collections.ArrayList
  function Add-Text($offset, $added) { $null = $inserts.Add(@($offset, $added)) }
  function Get-Kind($node) { $node.GetType().Name -replace '(Statement)?Ast$' }

  function Pop-Operator($left, $right) {
    foreach ($offset in @($operators.Keys)) {
      if ($offset -ge $left.Extent.EndOffset -and $offset -lt $right.Extent.StartOffset) {
        $operators[$offset]
        $operators.Remove($offset)
        return
      }
    }
  }

  # Where these say $handled, a || will deal with a failure, so that must not end the script.
  function Add-ToCommands($commands, $handled) {
    foreach ($command in $commands | Where-Object { (Get-Kind $_) -eq 'Command' }) {
      $isGroup = -not $command.GetCommandName() -or $command.GetCommandName() -in 'ForEach-Object', 'foreach', '%'
      foreach ($element in $command.CommandElements) {
        if ($isGroup -and -not $handled -and (Get-Kind $element) -eq 'ScriptBlockExpression') { Add-ToList $element.ScriptBlock.EndBlock }
      }
      # $? will not tell this program's failure from its chatter, and the next one replaces its exit code.
      if ($command -ne $commands[-1] -and (Test-Redirect $command)) { Add-Text $command.Extent.EndOffset ' | __note' }
    }
  }
  function Test-Redirect($command) { [bool]($command.Redirections | Where-Object { $_.FromStream -in 'Error', 'All' }) }

  function Add-ToStatement($statement, $handled) {
    $pipeline = $statement
    if ((Get-Kind $statement) -eq 'Assignment') { $pipeline = $statement.Right }
    $isNegated = $statement.Extent.Text -match '^(!|-not\b)'
    if ((Get-Kind $pipeline) -notin 'Pipeline', 'CommandExpression' -or $isNegated) {
      $blocks = $pipeline.FindAll({ (Get-Kind $args[0]) -eq 'StatementBlock' -and $args[0].Parent -eq $pipeline }, $false)
      if (-not $handled) { foreach ($block in $blocks) { Add-ToList $block } }
      return
    }
    $commands = @($pipeline.PipelineElements | Where-Object { $_ })
    $flags = ''
    if ($statement.Extent.Text -match '\s-(ea|ErrorAction)[\s:]+\W?(SilentlyContinue|Ignore|0)\b') { $flags += ' -ignoresErrors' }
    if ($statement.Extent.Text -match '\|\s*select(-object)?\s[^|]*-f') { $flags += ' -takesFirst' }
    if ($commands | Where-Object { Test-Redirect $_ }) { $flags += ' -redirectsErrors' }
    Add-Text $statement.Extent.StartOffset '__reset; '
    Add-ToCommands $commands $handled
    Add-Text $statement.Extent.EndOffset ('; $__code = __status $?' + $flags)
  }

  function Add-ToList($block) {
    $statements = @($block.Statements | Where-Object { $_ })
    $after = @{}
    for ($i = 1; $i -lt $statements.Count; $i++) { $after[$i - 1] = Pop-Operator $statements[$i - 1] $statements[$i] }
    for ($i = 0; $i -lt $statements.Count; $i++) {
      $statement = $statements[$i]
      $before = $after[$i - 1]
      if ($before -eq '&&') { Add-Text $statement.Extent.StartOffset 'if (-not $__code) { ' }
      if ($before -eq '||') { Add-Text $statement.Extent.StartOffset 'if ($__code) { ' }
      Add-Text $statement.Extent.StartOffset '$__code = 0; '
      Add-ToStatement $statement ($after[$i] -eq '||')
      if ($before) { Add-Text $statement.Extent.EndOffset ' }' }
      # In `curl ... && break` the left side is a condition.
      $isJump = $before -eq '&&' -and $statement.Extent.Text -match '^(break|continue|exit\s+[1-9]\d*)$'
      if ($isJump) { Add-Text $statement.Extent.EndOffset '; $__code = 0' }
      if (-not $after[$i]) { Add-Text $statement.Extent.EndOffset '; if ($__code) { exit $__code }' }
    }
  }

  Add-ToList $tree.EndBlock
  if ($operators.Count) { throw '&& and || work only between statements, outside functions and expressions' }
  $inserts.Reverse()
  foreach ($insert in $inserts) { $text = $text.Insert($insert[0], $insert[1]) }
  [scriptblock]::Create($text)
}

try {
  $__script = __strict ([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($__encoded)))
} catch {
  Write-Output ('PowerShell cannot run it: ' + $_)
  exit 2
}
. $__script
exit 0
