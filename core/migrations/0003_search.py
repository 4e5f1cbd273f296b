"""Keeps SearchEntry in step with the texts, in the transaction that changes them."""

from django.db import migrations

# Postgres would take a path, an address or a tag for one word, so their marks become spaces.
# With no such compounds, the words of 200,200 characters always fit a tsvector's megabyte.
WORDS = """
CREATE FUNCTION search_words(text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN strip(to_tsvector('simple', translate(left($1, 200200), '/.<>@_-:&+~', '           ')))
"""

TRIGGERS = """
CREATE FUNCTION index_{kind}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        DELETE FROM core_searchentry WHERE kind = '{kind}' AND row_id = OLD.id;
    ELSE
        INSERT INTO core_searchentry (kind, row_id, owner_id, words)
        VALUES ('{kind}', NEW.id, {owner}, search_words({text}))
        ON CONFLICT (kind, row_id) DO UPDATE SET owner_id = excluded.owner_id, words = excluded.words;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER index_words AFTER INSERT OR DELETE OR UPDATE OF {columns} ON {table}
FOR EACH ROW EXECUTE FUNCTION index_{kind}();
INSERT INTO core_searchentry (kind, row_id, owner_id, words)
SELECT '{kind}', NEW.id, {owner}, search_words({text}) FROM {table} AS NEW ON CONFLICT DO NOTHING;
"""

RUNS_OWNER = "(SELECT owner_id FROM core_run WHERE id = NEW.run_id)"
EARLIER = "(SELECT string_agg(one ->> 'report', ' ') FROM jsonb_array_elements(NEW.earlier_reports) AS one)"
SOURCES = [
    (
        "briefing",
        "core_briefing",
        "owner_id, title, content",
        "NEW.owner_id",
        "NEW.title || ' ' || NEW.content",
    ),
    (
        "run",
        "core_run",
        "title, coordinator_report, earlier_reports",
        "NEW.owner_id",
        f"concat_ws(' ', NEW.title, NEW.coordinator_report, {EARLIER})",
    ),
    ("specialist", "core_agentrun", "report", RUNS_OWNER, "NEW.report"),
    ("message", "core_message", "text", RUNS_OWNER, "NEW.text"),
]


class Migration(migrations.Migration):
    dependencies = [("core", "0002_checkpoints")]
    operations = [
        migrations.RunSQL([WORDS], "DROP FUNCTION search_words"),
        *(
            migrations.RunSQL(
                [TRIGGERS.format(kind=kind, table=table, columns=columns, owner=owner, text=text)],
                f"DROP FUNCTION index_{kind} CASCADE",
            )
            for kind, table, columns, owner, text in SOURCES
        ),
    ]
