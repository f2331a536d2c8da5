package provider_test

import (
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
)

func ExampleConfig_Decode() {
	var config struct {
		Endpoint string `json:"endpoint"`
		Port     int    `json:"port"`
	}
	fmt.Println(provider.Config(`{"endpoint": "filer", "port": 7443}`).Decode("config", &config), config)
	fmt.Println(provider.Config(`{"endpiont": "filer"}`).Decode("config", &config))
	fmt.Println(provider.Config(`{"port": "7443"}`).Decode("config", &config))
	// Output:
	// <nil> {filer 7443}
	// config: unknown field "endpiont"; the known keys are endpoint, port
	// config.port: is a string, but must be a number
}

func ExampleCodeOf() {
	err := fmt.Errorf("make volume: %w", provider.Errorf(provider.CodeThrottled, "the account is busy"))
	fmt.Println(provider.CodeOf(err), "-", err)
	// Output: Throttled - make volume: the account is busy
}

func ExampleCredentials_Redact() {
	credentials := provider.Credentials{"username": "orlop-admin", "password": "correct-horse"}
	fmt.Println(credentials)
	fmt.Println(credentials.Redact("login of orlop-admin with correct-horse failed"))
	// Output:
	// credentials(password, username)
	// login of orlop-admin with [redacted] failed
}

// A method reads its inputs as if they were at hand. Orlop calls it again with
// whatever was pending.
func ExampleReader() {
	configMaps := provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	render := func(req provider.RenderRequest) provider.RenderResponse {
		var images struct {
			Data map[string]string `json:"data"`
		}
		reader := provider.NewReader(req.Inputs)
		found, err := reader.Get(configMaps, "orlop-system", "images", &images)
		fmt.Println("pending:", reader.Pending(), "found:", found, images.Data, err)
		return provider.RenderResponse{Needs: reader.Needs()}
	}

	first := render(provider.RenderRequest{})
	answer := provider.Input{Need: first.Needs[0], Objects: []provider.Object{[]byte(`{"data": {"driver": "v2"}}`)}}
	render(provider.RenderRequest{Inputs: []provider.Input{answer}})
	// Output:
	// pending: true found: false map[] <nil>
	// pending: false found: true map[driver:v2] <nil>
}
