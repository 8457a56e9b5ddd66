-- Times are seconds since the Unix epoch. Every row has an owner.

CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    label TEXT NOT NULL,
    secret_hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

-- What a server last listed, by the hash of how it is started.
CREATE TABLE listings (
    owner TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    listing TEXT NOT NULL,
    listed_at BIGINT NOT NULL,
    PRIMARY KEY (owner, fingerprint)
);

-- A server's definitions as last seen and as last approved, by its name in a config file.
CREATE TABLE definitions (
    owner TEXT NOT NULL,
    config TEXT NOT NULL,
    server TEXT NOT NULL,
    seen TEXT NOT NULL,
    approved TEXT NOT NULL,
    PRIMARY KEY (owner, config, server)
);

CREATE TABLE definition_changes (
    owner TEXT NOT NULL,
    config TEXT NOT NULL,
    server TEXT NOT NULL,
    subject TEXT NOT NULL,
    old_text TEXT,
    new_text TEXT,
    seen_at BIGINT NOT NULL
);
CREATE INDEX definition_changes_by_config ON definition_changes (owner, config, seen_at);

CREATE TABLE results (
    handle TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    structured TEXT
);
CREATE INDEX results_by_expiry ON results (expires_at);

CREATE TABLE users (
    owner TEXT PRIMARY KEY,
    plan TEXT,
    -- A JSON list of app names. NULL where the product has never said, which is not the same as none.
    connections TEXT
);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Apps whose tools a harness runs itself.
CREATE TABLE registered_apps (
    owner TEXT NOT NULL,
    config TEXT NOT NULL,
    app TEXT NOT NULL,
    registration TEXT NOT NULL,
    PRIMARY KEY (owner, config, app)
);

-- A search, and what came of it. Arguments and results are never recorded.
CREATE TABLE searches (
    owner TEXT NOT NULL,
    searched_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    record TEXT NOT NULL,
    -- Set where the search led to a successful call.
    tool TEXT,
    -- The request's vector, and the fingerprint of the encoder that made it.
    vector BLOB,
    encoder BIGINT
);
CREATE INDEX searches_by_owner ON searches (owner, searched_at);
CREATE INDEX searches_by_expiry ON searches (expires_at);

-- `day` counts days since the Unix epoch, in UTC.
CREATE TABLE tool_uses (
    owner TEXT NOT NULL,
    tool TEXT NOT NULL,
    day BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    uses BIGINT NOT NULL,
    PRIMARY KEY (owner, tool, day)
);
