package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sinter/shared/queue"
)

// benchStart measures the CPU that a function uses until it asks Lambda for its first event.
func benchStart(o options) error {
	fmt.Println("Start\n\n| Function | CPU ms |\n|---|--:|")
	for _, name := range []string{"oncommit", "evaluate", "compact"} {
		costs := make([]cost, 21)
		for i := range costs {
			used, err := startFunction(filepath.Join(o.functions, name, "bootstrap"))
			if err != nil {
				return err
			}
			costs[i] = cost{used.Seconds()}
		}
		fmt.Printf("| %s | %.0f |\n", name, 1000*median(costs)[0])
	}
	return nil
}

// startFunction refuses the function its event, at which it exits.
func startFunction(path string) (time.Duration, error) {
	asked := make(chan string, 1)
	lambda := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- r.URL.Path:
		default:
		}
		w.WriteHeader(http.StatusGone)
	}))
	defer lambda.Close()
	cmd := exec.Command(path)
	cmd.Env = []string{
		"AWS_LAMBDA_RUNTIME_API=" + lambda.Listener.Addr().String(), "AWS_ENDPOINT_URL=" + lambda.URL, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
		"SINTER_STATE=dynamodb://state", "SINTER_CATALOG=glue", "SINTER_WORK=s3://work", "SINTER_BUCKETS=lake",
	}
	for _, name := range append([]queue.Name{queue.Dead}, queue.Names...) {
		cmd.Env = append(cmd.Env, fmt.Sprintf("SINTER_QUEUE_%s=%s/%s", strings.ToUpper(strings.ReplaceAll(string(name), "-", "_")), lambda.URL, name))
	}
	output, err := cmd.CombinedOutput()
	if len(asked) == 0 || !strings.HasSuffix(<-asked, "/invocation/next") {
		return 0, fmt.Errorf("%s did not start: %w\n%s", path, err, output)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}
