package arraysim

import (
	"fmt"
	"net/http"
)

// cliError is a failure of the array's command line. The texts are the
// simulator's own, so that a client can rely on nothing but the code.
type cliError struct {
	code        string
	text        string
	unconfirmed bool
}

func (e *cliError) Error() string { return "CMMVC" + e.code + " " + e.text }

var (
	errNoSuchToList   = &cliError{code: "5754E", text: "There is no such object, or the name is not legal."}
	errNoSuchToChange = &cliError{code: "5753E", text: "There is no such object."}
	errNoSuchReferent = &cliError{code: "5804E", text: "An object that the command refers to does not exist."}
	errNoSuchEntity   = &cliError{code: "5868E", text: "An entity in the command does not exist.", unconfirmed: true}
	errNameExists     = &cliError{code: "6035E", text: "An object with this name exists."}
	errBadName        = &cliError{code: "6527E", text: "The name is not valid."}
	errWWPN           = &cliError{code: "5867E", text: "The WWPN is assigned already, or is not valid."}
	errIQN            = &cliError{code: "6578E", text: "The iSCSI name is assigned already, or is not valid."}
	errIQNOrLimit     = &cliError{
		code: "6581E", text: "The iSCSI name is taken or not valid, or there are too many.", unconfirmed: true,
	}
	errNQN = &cliError{
		code: "9328E", text: "The NQN is assigned already, or is not valid.", unconfirmed: true,
	}
	errMapped        = &cliError{code: "5871E", text: "The host has volume mappings.", unconfirmed: true}
	errProtocol      = &cliError{code: "9331E", text: "The host's ports do not suit the protocol.", unconfirmed: true}
	errNoObject      = &cliError{code: "5701E", text: "No object was named.", unconfirmed: true}
	errMissingOption = &cliError{code: "5707E", text: "A required option is missing."}
	errUnknownOption = &cliError{code: "5709E", text: "An option or its value is not supported."}
	errExclusive     = &cliError{code: "5713E", text: "Some options exclude each other.", unconfirmed: true}
	errBadFilter     = &cliError{code: "5741E", text: "The filter is not valid.", unconfirmed: true}
	errBadIOGroup    = &cliError{code: "5729E", text: "An I/O group is not valid.", unconfirmed: true}
	errPortSetType   = &cliError{code: "9699E", text: "The port set is not for hosts.", unconfirmed: true}
	errTooManyHosts  = &cliError{
		code: "5876E", text: "The system has as many hosts as it can hold.", unconfirmed: true,
	}
	errUnsupported     = &cliError{code: "7205E", text: "This model does not support the command."}
	errPoolFull        = &cliError{code: "8710E", text: "The pool has too little free capacity."}
	errNoExtents       = &cliError{code: "5860E", text: "The pool has too few free extents."}
	errNoSaving        = &cliError{code: "9292E", text: "The pool cannot give this space saving."}
	errBadSize         = &cliError{code: "5703E", text: "The size is not valid.", unconfirmed: true}
	errVolumeInUse     = &cliError{code: "5840E", text: "The volume has a host or FlashCopy mapping."}
	errMappedElsewhere = &cliError{code: "6071E", text: "The volume is mapped to a host already."}
	errMappedTwice     = &cliError{code: "9066E", text: "The host has this mapping already.", unconfirmed: true}
	errUnmapped        = &cliError{code: "5842E", text: "There is no such mapping."}
	errFormatting      = &cliError{code: "8587E", text: "The volume is being formatted."}
	errProtected       = &cliError{code: "8478E", text: "The volume has had I/O too lately.", unconfirmed: true}
	errAmbiguous       = &cliError{code: "8957E", text: "The volume cannot be removed."}
	warnWritten        = &cliError{code: "6372W", text: "The licensed capacity is nearly used up."}
)

func (a *Array) cliFailure(req request, failure *cliError) reply {
	if failure.unconfirmed && a.has(OtherErrorCodes) {
		failure = &cliError{code: "9999E", text: failure.text}
	}
	if !req.v1 {
		return jsonReply(http.StatusInternalServerError,
			fmt.Sprintf("Command error occurred; error code 1: %v ", failure))
	}
	status := http.StatusConflict
	if a.has(CommandErrorIs500) {
		status = http.StatusInternalServerError
	}
	return jsonReply(status, fmt.Sprintf("error code: 1, error text: %v", failure))
}
