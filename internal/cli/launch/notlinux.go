//go:build !linux

package launch

import "errors"

func descendants(int) []int { return nil }

func bindThread(cpus []int) error {
	if cpus != nil {
		return errors.ErrUnsupported
	}
	return nil
}
