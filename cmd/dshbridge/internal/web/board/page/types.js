/**
 * What the server sends. Its Go types say more of each field.
 *
 * @typedef {object} Task
 * @property {string} id
 * @property {string} shortId
 * @property {string} title
 * @property {string} project
 * @property {string} folder
 * @property {boolean} isolated
 * @property {'open' | 'kept' | 'applied' | 'branched' | 'discarded'} state
 * @property {string} status
 * @property {boolean} needsYou
 * @property {{what: string, tasks?: string[], isCheck?: boolean}} [waitsFor]
 * @property {string} [check]
 * @property {number} files
 * @property {number} [costUsd]
 * @property {number} updatedAt
 * @property {number} prompts
 * @property {string} [warning]
 * @property {boolean} [undone]
 * @property {{at: number, action: Taking, mended?: boolean, failure?: Failure}} [landing]
 * @property {{branch?: string, paths?: string[], leftOut?: string[], mended?: boolean, runSetup?: boolean, warnings?: string[]}} [taken]
 *
 * @typedef {object} Turn
 * @property {string} status
 * @property {string} [reason]
 * @property {number} step
 * @property {string} [activity]
 * @property {string} [finalText]
 * @property {string[]} [warnings]
 * @property {Work[]} [background]
 * @property {string} [checkCommand]
 * @property {{status: string, reason?: string, exitCode?: number, output?: string}} [verdict]
 * @property {number} [rounds]
 * @property {Approval[]} [approvals]
 * @property {Questionnaire[]} [questions]
 * @property {string} [pendingError]
 * @property {string[]} [read]
 * @property {string[]} [dropped]
 *
 * @typedef {'apply' | 'branch'} Taking
 * @typedef {{message: string, remedy?: string, files?: string[], other?: string, output?: string}} Failure
 * @typedef {{kind: string, label?: string}} Work
 * @typedef {{id: string, files: ChangedFile[], leftOut?: string[]}} Changes
 * @typedef {{path: string, from?: string, status: string, added: number, removed: number, binary?: boolean, patch: string}} ChangedFile
 * @typedef {{files?: object[], branch?: string, pending?: boolean, warnings?: string[], background?: Work[]}} Closed
 * @typedef {{paths: string[] | null, redoes: boolean}} UndoPlan
 * @typedef {{files: number, earlier?: number, branch?: string, warning?: string}} Undone
 * @typedef {{approvalId: string, toolName: string, reason: string, arguments: unknown}} Approval
 * @typedef {{questionId: string, questions: Question[]}} Questionnaire
 * @typedef {{selected: string[], custom: string}} Answer
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {string} question
 * @property {string} [header]
 * @property {string} [detail]
 * @property {{label: string, description?: string}[]} [options]
 * @property {boolean} [multiSelect]
 */

