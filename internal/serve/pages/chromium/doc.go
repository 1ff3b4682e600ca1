// Package chromium has the tests that use the pages in a browser. TestInChromium, in the
// directory above, starts their servers and runs them.
package chromium
