// Command sinter maintains Apache Iceberg tables: as a service, or one command at a time.
package main

import (
	"os"

	"sinter/infra/sinter/cli"
	"sinter/shared/startup"
)

func main() {
	startup.Done()
	os.Exit(cli.Main())
}
