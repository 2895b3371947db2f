"""Spark accepts the SQL that `sinter check` suggests, and it mends what it says."""

from harness import MERGE_ON_READ, NO_SHUFFLE, SparkTable


def test_suggested_sql_mends_the_table(spark, sinter):
    table = SparkTable(spark, "`db`.`select-it's`")
    table.create("`key's` BIGINT NOT NULL", properties={"write.upsert.enabled": "true", **MERGE_ON_READ, **NO_SHUFFLE})
    table.java().updateSchema().setIdentifierFields(["key's"]).commit()
    table.append("id", 0, 60, files=6)

    def failed():
        return [check for check in sinter.json("check", table.name)["checks"] if check["status"] == "fail"]

    checks = failed()
    assert len(checks) == 7
    for check in checks:
        spark.sql(check["sql"]).collect()

    assert not failed() and len(table.rows()) == 60
    table.sql("DROP TABLE {t}")
