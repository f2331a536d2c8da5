package config

import (
	"net/url"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// sas is a shared access signature. What a stored access policy holds is absent from it.
type sas url.Values

func parseSAS(token string) (sas, bool) {
	query, err := url.ParseQuery(token)
	return sas(query), err == nil && query.Get("sig") != "" && !strings.ContainsAny(token, "?# \r\n")
}

// lacks reports whether a field is there without one of some letters.
func (s sas) lacks(field, letters string) bool {
	have := url.Values(s).Get(field)
	return have != "" && strings.ContainsFunc(letters, func(letter rune) bool {
		return !strings.ContainsRune(have, letter)
	})
}

// readFault completes "has a SAS that", if it cannot list a container and read its blobs.
func (s sas) readFault() string {
	switch {
	case s.lacks("ss", "b"):
		return "is not for the Blob service (ss=b)"
	case s.lacks("srt", "o"):
		return "lacks the resource type object (srt=o), so it can read and write no blob"
	case s.lacks("srt", "c"):
		return "lacks the resource type container (srt=c), so it can list no folder"
	case strings.HasPrefix(url.Values(s).Get("sr"), "b"):
		return "is for one blob, and not for a container"
	case s.lacks("sp", "rl"):
		return "lacks the permission to read or to list (sp=rl)"
	}
	return ""
}

// timeFault is readFault for the time in which it is valid.
func (s sas) timeFault(now time.Time) string {
	if end, ok := s.time("se"); ok && now.After(end) {
		return "expired at " + end.Format(time.RFC3339)
	}
	if start, ok := s.time("st"); ok && now.Before(start) {
		return "is not valid until " + start.Format(time.RFC3339)
	}
	return ""
}

func (s sas) time(field string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if parsed, err := time.Parse(layout, url.Values(s).Get(field)); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

// CheckBlobAccess refuses a login by a SAS that can manage containers at best.
func (l Login) CheckBlobAccess(secret provider.SecretRef) error {
	token, _ := parseSAS(l.SAS)
	if fault := token.readFault(); fault != "" {
		return provider.Invalidf("secretRef", "Secret %s has a SAS that %s; make another", secret, fault)
	}
	return nil
}
