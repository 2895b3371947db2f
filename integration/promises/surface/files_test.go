package surface

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestTemplateParametersAndOutputs(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(root, "template.yaml"))
	require.NoError(t, err)
	var template struct {
		Parameters map[string]struct {
			Type    string   `yaml:"Type"`
			Default *string  `yaml:"Default"`
			Allowed []string `yaml:"AllowedValues"`
		} `yaml:"Parameters"`
		Outputs map[string]yaml.Node `yaml:"Outputs"`
	}
	require.NoError(t, yaml.Unmarshal(text, &template))

	found := facts{}
	for name, parameter := range template.Parameters {
		found.add("parameter %s is a %s", name, parameter.Type)
		if parameter.Default != nil {
			found.add("parameter %s defaults to %q", name, *parameter.Default)
		}
		for _, value := range parameter.Allowed {
			found.add("parameter %s allows %s", name, value)
		}
	}
	for name := range template.Outputs {
		found.add("output %s", name)
	}
	found.keep(t, "template")
}

// Other tests give the samples to the handlers. This one keeps them from being edited to fit.
func TestSampleEvents(t *testing.T) {
	found := facts{}
	for name, text := range sampleEvents(t, "*.json") {
		var event any
		require.NoError(t, json.Unmarshal(text, &event), name)
		walk("", event, func(path string, value any) {
			switch value.(type) {
			case map[string]any, []any:
			default:
				found.add("events/%s: %s = %#v", name, path, value)
			}
		})
	}
	found.keep(t, "events")
}

// sampleEvents returns the contents of the matching files in events/, by name.
func sampleEvents(t *testing.T, pattern string) map[string][]byte {
	paths, err := filepath.Glob(filepath.Join(root, "events", pattern))
	require.NoError(t, err)
	events := map[string][]byte{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		events[filepath.Base(path)] = text
	}
	return events
}
