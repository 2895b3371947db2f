package advice

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w.][\w.=-]*$`)

// command spells a sinter command on the table for a POSIX shell.
func (f Facts) command(name string, arguments ...string) string {
	table := string(f.Table)
	if strings.HasPrefix(table, "-") { // or it would pass for a flag
		table = f.identifier()
	}
	if !plainWord.MatchString(table) {
		table = "'" + strings.ReplaceAll(table, "'", `'\''`) + "'"
	}
	return strings.Join(append([]string{"sinter", name, table}, arguments...), " ")
}

// identifier quotes the table's name for Spark, within the current catalog.
func (f Facts) identifier() string {
	parts := f.Table.Parts()
	for i, part := range parts {
		parts[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(parts, ".")
}

// literal also breaks up ${, which Spark would replace by a variable.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "${", `$\u007B`).Replace(text) + "'"
}

func (f Facts) alter(props map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(props)) {
		pairs = append(pairs, literal(key)+" = "+literal(props[key]))
	}
	return "ALTER TABLE " + f.identifier() + " SET TBLPROPERTIES (" + strings.Join(pairs, ", ") + ")"
}

func (f Facts) call(procedure string) string {
	return "CALL system." + procedure + "(table => " + literal(f.identifier()) + ")"
}
