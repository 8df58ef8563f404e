package delegation

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

var screenshots = flag.String("screenshots", "", "save pictures of the board in this folder")

const priceSource = `package cart

// Total is what a customer pays, in cents.
func Total(items []Item, percentOff int) int {
	total := 0
	for _, item := range items {
		total += item.Cents * item.Count * (100 - percentOff) / 100
	}
	return total
}
`

const priceEdit = `sed -i 's| \* (100 - percentOff) / 100||; s|return total|return (total*(100-percentOff) + 50) / 100|' cart/price.go
cat > cart/price_test.go <<'END'
package cart

import "testing"

func TestTotalRoundsOnce(t *testing.T) {
	if got := Total([]Item{{99, 1}, {99, 1}}, 10); got != 178 {
		t.Errorf("Total = %d, want 178", got)
	}
}
END`

// Its picture Round-light is the one in the manual.
func boardFitsEachScreen(b *board) {
	b.Client = Connect(b.T, b.state, "--jobs=2")
	b.dir = filepath.Join(b.Host.Folder(), "shop")
	b.commit(map[string]string{"cart/price.go": priceSource, "test.sh": "grep -q '+ 50' cart/price.go\n", ".gitignore": GateFile})
	check, hold, _ := b.heldCheck("true")
	landing := b.begin("Mend the dead links in the guide", Args{"check": check}, Bash("echo links > guide.md"), Say("Two pages had moved."))
	b.begin("Upgrade the payment client", nil, Risky("go get example.com/pay/v3@v3.2.0 && go mod tidy"))
	b.begin("Round a discount once, not for each item", Args{"check": "sh test.sh"}, Bash(priceEdit),
		Say("Total rounded each line down, so a cart could lose a cent for each item. It now takes the discount off the sum and rounds once. I added a test for that case."))
	tests := b.begin("Write tests for the tax rules", NoWait, Bash("echo package cart > cart/tax_test.go"), Gate())
	tests.AwaitGate()
	b.begin("Translate the install guide", NoWait, Bash("echo 安装 > install.zh.md"), Gate()).AwaitGate()
	b.begin("Split up the tax module", Args{"after": []string{tests.ID}, "timeout_s": 0}, Gate())
	b.begin("Remove the unused coupon code", NoWait, Gate())
	hold()
	b.write("notes.md", "An edit of the user's, so that the landing runs the check.\n")

	b.open()
	b.choose("Mend")
	b.click("Apply all")
	b.rowSays(landing, "Landing")
	b.click("Tick for landing: Round")
	b.click("Tick for landing: Write")
	for _, title := range []string{"Upgrade", "Round"} {
		b.do(chromedp.EmulateViewport(1200, 860))
		b.choose(title)
		b.place(map[string]string{"Upgrade": "Allow once", "Round": "Apply all"}[title])
		b.seesIn(".turn", map[string]string{"Upgrade": "It waits for you", "Round": "exit 0"}[title])
		backgrounds := map[string]bool{}
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.browser, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			Must(b.T, err)
			backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
			b.isLegible()
			b.fits(fmt.Sprint(title, "-", scheme))
		}
		Same(b.T, "backgrounds, one for each scheme", len(backgrounds), 2)
		b.do(chromedp.EmulateViewport(375, 900))
		b.fits(title + "-narrow")
	}
	b.click("← All tasks")
	b.sees("shop", "Cost of the last 7 days")
	b.fits("list-narrow")

	b.do(chromedp.EmulateViewport(1200, 860))
	for range 2 { // the second time, that row is selected already
		b.eval("document.querySelectorAll('.task')[1].focus()")
		b.do(chromedp.KeyEvent(kb.ArrowUp + kb.Enter))
		b.until("document.activeElement.id === 'task-title' && document.activeElement.innerText.startsWith('Upgrade')")
	}
}

// faintestText gives the lowest contrast, as WCAG defines it, of any visible text, and that text.
const faintestText = `(() => {
	const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true})
	const paint = (colour, alpha) => {
		pixel.globalAlpha = alpha
		pixel.fillStyle = colour
		pixel.fillRect(0, 0, 1, 1)
		const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(c => c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4)
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
	}
	const withText = [...document.querySelectorAll("main *")]
		.filter(e => e.checkVisibility() && [...e.childNodes].some(node => node instanceof Text && node.data.trim()))
	const contrasts = withText.map(e => {
		const styles = []
		for (let above = e; above; above = above.parentElement) styles.unshift(getComputedStyle(above))
		let opacity = 1
		const behind = styles.map(style => paint(style.backgroundColor, opacity *= style.opacity)).at(-1)
		const text = paint(styles.at(-1).color, opacity)
		return {ratio: Math.max(text, behind) / Math.min(text, behind), text: e.textContent}
	})
	const {ratio, text} = contrasts.sort((a, b) => a.ratio - b.ratio)[0]
	return ratio + " " + text
})()`

func (b *board) isLegible() {
	b.T.Helper()
	faintest := b.eval(faintestText)
	var ratio float64
	if _, err := fmt.Sscan(faintest, &ratio); err != nil || ratio < 4.5 {
		b.T.Errorf("the lowest contrast is %s", faintest)
	}
}

// fits requires that nothing sticks out sideways, and saves a picture if asked to.
func (b *board) fits(name string) {
	b.T.Helper()
	Same(b.T, name+" scrolls sideways", b.eval("(scrollTo(0, 0), document.documentElement.scrollWidth > innerWidth)"), "false")
	if *screenshots == "" {
		return
	}
	// The picture is for the manual, where a temporary folder would be noise.
	b.eval(`document.querySelector(".summary .facts code")?.firstChild.replaceData(0, 999, "~/src/shop")`)
	picture, err := chromedp.Run(b.browser, chromedp.CaptureScreenshot())
	Must(b.T, err)
	Must(b.T, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}
