package cli

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// port sets $PORT to one that is free on loopback.
func port(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	ts.Check(listener.Close())
}

// fetch PATH TEXT waits until a page of the server on $PORT holds the text.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	var body []byte
	for range 1200 {
		if response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%s%s", ts.Getenv("PORT"), args[0])); err == nil {
			body, _ = io.ReadAll(response.Body)
			ts.Check(response.Body.Close())
		}
		if strings.Contains(string(body), args[1]) {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	ts.Fatalf("%s never held %q, but:\n%s", args[0], args[1], body)
}
