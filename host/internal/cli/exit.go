package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
)

// exitCode, returned as an error, ends a command with that code and no message.
type exitCode int

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// failureCodeAnnotation, in a command's Annotations, replaces 1 as the exit code
// of all its errors, bad flags included.
const failureCodeAnnotation = "orlop.dev/failure-code"

// report prints a command's error, and returns the process's exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	cmd.PrintErrln("Error:", err)
	if code, err := strconv.Atoi(cmd.Annotations[failureCodeAnnotation]); err == nil {
		return code
	}
	return 1
}
