//go:build browser

package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tab is a page in a headless Chromium of its own. An exception or a breach of
// the content security policy fails the test.
type tab struct {
	*scene
	ctx context.Context
}

func (s *scene) newTab() *tab {
	path, err := exec.LookPath("chromium")
	require.NoError(s.t, err, "these tests need chromium on PATH")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			assert.False(s.t, m.IsException() || m.Source == "security", "the browser complains: %s", m)
		}
	})
	s.t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // so that it stops writing to its profile, which is then removed
		closeTab()
		quit()
		giveUp()
		listening.Wait()
	})
	return &tab{s, ctx}
}

func (s *scene) adminTab() *tab {
	b := s.newTab()
	b.open(s.ConsoleLink())
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

func (b *tab) await(expression string) {
	b.t.Helper()
	b.eventually(expression, func() bool { return evaluate[bool](b, "Boolean("+expression+")") })
}

// sees waits until the text is visible.
func (b *tab) sees(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func (b *tab) visible(selector string) bool {
	return evaluate[bool](b, fmt.Sprintf("document.querySelector(%q).checkVisibility()", selector))
}

func (b *tab) load(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	require.NoError(b.t, err)
	b.await(`"ready" in document.documentElement.dataset`)
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.load(chromedp.Navigate(b.HTTPURL + strings.TrimPrefix(path, b.HTTPURL)))
}

func (b *tab) click(selector string)      { b.do(chromedp.Click(chromedp.CSS(selector))) }
func (b *tab) follow(selector string)     { b.load(chromedp.Click(chromedp.CSS(selector))) }
func (b *tab) fill(selector, text string) { b.do(chromedp.SendKeys(chromedp.CSS(selector), text)) }
