package blobs

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listingOf(blobs string) *http.Response {
	body := "\ufeff" + `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>` + blobs +
		"</Blobs></EnumerationResults>"
	return &http.Response{Body: io.NopCloser(strings.NewReader(body))}
}

func TestRestoreCase(t *testing.T) {
	blobWith := func(metadata string) string { return "<Blob><Metadata>" + metadata + "</Metadata></Blob>" }
	for _, c := range []struct {
		name, listing string
		// Each string holds the metadata names of one blob.
		fromSDK, want []string
	}{
		{"several names", blobWith("<Owner>x</Owner><TTL/>"), []string{"owner ttl"}, []string{"Owner TTL"}},
		{"each blob has its own spelling", blobWith("<Key/>") + "<Blob/>" + blobWith("<KEY/>"),
			[]string{"key", "", "key"}, []string{"Key", "", "KEY"}},
		{"a name that the listing lacks", blobWith("<Other/>"), []string{"key"}, []string{"key"}},
		{"a shorter listing", blobWith("<Key/>"), []string{"key", "key"}, []string{"Key", "key"}},
		{"a longer listing", blobWith("<Key/>") + blobWith("<KEY/>"), []string{"key"}, []string{"Key"}},
		{"without metadata the listing is not parsed", "<Blob", []string{""}, []string{""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var items []*container.BlobItem
			for _, names := range c.fromSDK {
				item := &container.BlobItem{Metadata: map[string]*string{}}
				for name := range strings.FieldsSeq(names) {
					item.Metadata[name] = new("value of " + name)
				}
				items = append(items, item)
			}

			require.NoError(t, restoreCase(items, listingOf(c.listing)))

			for i, item := range items {
				assert.Equal(t, c.want[i], strings.Join(slices.Sorted(maps.Keys(item.Metadata)), " "))
				for name, value := range item.Metadata {
					assert.Equal(t, "value of "+strings.ToLower(name), *value)
				}
			}
		})
	}
}

func TestRestoreCaseFailsOnABrokenListing(t *testing.T) {
	items := []*container.BlobItem{{Metadata: map[string]*string{"key": new("")}}}
	assert.ErrorContains(t, restoreCase(items, listingOf("<Blob>")), "XML syntax error")
}
