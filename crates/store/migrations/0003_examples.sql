-- Example requests that a model wrote, one a line, by the hash of what their tool says of itself.
CREATE TABLE examples (
    tool_hash TEXT PRIMARY KEY,
    requests TEXT NOT NULL
);

-- At most one row, which counts the writes to `examples`, so that servers can poll for them cheaply.
CREATE TABLE examples_revision (
    id BIGINT PRIMARY KEY,
    revision BIGINT NOT NULL
);
