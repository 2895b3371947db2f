package layers

// layer is a group of packages. A package that is not listed is in the layer of the nearest
// folder above it that is.
type layer struct {
	name string
	// wiring is set if its packages may import an adapter, an AWS SDK or a database driver.
	wiring   bool
	packages []string
}

const adapters = "adapters"

// layers runs from the highest to the lowest. A package may import its own layer, and those below.
var layers = []layer{
	{name: "test support", wiring: true, packages: []string{
		"infra/demo",
		"infra/local",
		"integration",
		"shared/catalog/catalogtest",
		"shared/limits/limitstest",
		"shared/objects/objectstest",
		"shared/queue/queuetest",
		"shared/snapshot/snapshottest",
		"shared/state/statetest",
	}},
	{name: "entry points", wiring: true, packages: []string{
		"functions",
		"infra/sinter",
		"shared/lambdahost",
		"shared/startup",
	}},
	{name: "handlers", packages: []string{
		"shared/handlers",
	}},
	{name: "tasks", packages: []string{
		"shared/flow/tasks",
	}},
	{name: "operations", packages: []string{
		"shared/batches",
		"shared/checkup",
		"shared/custody",
		"shared/extsort",
		"shared/flow",
		"shared/flow/tasks/task",
		"shared/inventory",
		"shared/keyjoin",
		"shared/ledger",
		"shared/levels",
		"shared/manifests",
		"shared/merge",
		"shared/metrics",
		"shared/objects/wholeread",
		"shared/pace",
		"shared/planner",
		"shared/reach",
		"shared/rewrite",
		"shared/rowdeletes",
		"shared/snapshot",
		"shared/work",
	}},
	{name: adapters, wiring: true, packages: []string{
		"shared/awsconfig",
		"shared/catalog/icecatalog",
		"shared/notification/alert/snstopic",
		"shared/notification/alert/webhook",
		"shared/objects/anystore",
		"shared/objects/filestore",
		"shared/objects/pgstore",
		"shared/objects/s3store",
		"shared/queue/pgqueue",
		"shared/queue/sqlitequeue",
		"shared/queue/sqsqueue",
		"shared/secrets",
		"shared/sqlitefile",
		"shared/state/dynamostate",
		"shared/state/pgdb",
		"shared/state/pgstate",
		"shared/state/sqlitestate",
		"shared/trust",
	}},
	{name: "decisions and interfaces", packages: []string{
		// Decisions.
		"shared/advice",
		"shared/age",
		"shared/binpack",
		"shared/deletes",
		"shared/due",
		"shared/expiry",
		"shared/filter",
		"shared/habits",
		"shared/health",
		"shared/job",
		"shared/layout",
		"shared/lifecycle",
		"shared/limits",
		"shared/names",
		"shared/notification",
		"shared/orphans",
		"shared/overlap",
		"shared/partition",
		"shared/policy",
		"shared/policyfile",
		"shared/sortkey",

		// Interfaces.
		"shared/catalog",
		"shared/objects",
		"shared/queue",
		"shared/state",

		// Small tools that any layer may use.
		"shared/borrow",
		"shared/buffers",
		"shared/bytesize",
		"shared/prefetch",
		"shared/usage",
		"shared/versioned",
	}},
}

// forbidden holds, by importer, the imports within a layer that would point the wrong way.
var forbidden = map[string][]string{
	"shared/pace": {"shared/flow"},
}

// drivers are the AWS SDKs and the database drivers, and the parts of iceberg-go that wrap them.
var drivers = []string{
	"database/sql",
	"github.com/apache/iceberg-go/catalog/glue",
	"github.com/apache/iceberg-go/catalog/sql",
	"github.com/aws",
	"github.com/jackc",
	"modernc.org/sqlite",
}
