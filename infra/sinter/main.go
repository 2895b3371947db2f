// Command sinter maintains Apache Iceberg tables: as a service, or one command at a time.
package main

import (
	"os"

	"sinter/infra/sinter/cli"
)

func main() { os.Exit(cli.Main()) }
