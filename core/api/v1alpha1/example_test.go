package v1alpha1_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// An operator that embeds Orlop as the instance "acme" asks for storage like this.
func ExampleShare() {
	share := v1alpha1.Share{
		ObjectMeta: metav1.ObjectMeta{Name: "census", Labels: map[string]string{v1alpha1.LabelInstance: "acme"}},
		Spec: v1alpha1.ShareSpec{
			Backend:  "research",
			Capacity: resource.MustParse("10Ti"),
			Readers:  &v1alpha1.Audience{Namespaces: []string{"analysts"}},
		},
	}
	text, err := yaml.Marshal(&share)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// metadata:
	//   labels:
	//     orlop.dev/instance: acme
	//   name: census
	// spec:
	//   backend: research
	//   capacity: 10Ti
	//   readers:
	//     namespaces:
	//     - analysts
}
