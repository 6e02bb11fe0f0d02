//go:build !unix

package command

import (
	"os"
	"os/exec"
)

// Without process groups, only the program itself can be ended.
func ownGroup(*exec.Cmd) {}

func killGroup(leader *os.Process) error { return leader.Kill() }
