// Package testutil has what any test may use. It imports nothing of slotwise, so it causes no import cycle.
package testutil

import "testing"

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
