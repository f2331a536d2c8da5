package preview_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/preview"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// An operator's unit test can see what its Shares lead to, without a cluster.
func ExampleRender() {
	const manifests = `
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: research}
spec: {provider: memory}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: census}
spec:
  backend: research
  capacity: 10Ti
  readers: {namespaces: [analysts]}
  writers: {namespaces: [ingest]}
`
	options := controller.Options{Providers: []provider.Provider{memprovider.New(memprovider.Options{})}}
	files := preview.Files{Paths: []string{"-"}, Stdin: strings.NewReader(manifests)}
	result, err := preview.Render(context.Background(), options, files)
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range result.Objects {
		if object.GetKind() == "PersistentVolumeClaim" {
			fmt.Println(object.GetNamespace(), object.GetName())
		}
	}
	// Output:
	// analysts census
	// ingest census
}
