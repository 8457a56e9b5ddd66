-- A result may hold NUL, which PostgreSQL's text cannot.
CREATE TABLE long_results (
    handle TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body BLOB NOT NULL,
    structured TEXT
);
INSERT INTO long_results SELECT handle, owner, expires_at, CAST(body AS BLOB), structured FROM results;
DROP TABLE results;
CREATE INDEX long_results_by_expiry ON long_results (expires_at);

-- `provider` is where the account's secret may be sent, so an app that is pointed elsewhere has no accounts.
CREATE TABLE accounts (
    owner TEXT NOT NULL,
    app TEXT NOT NULL,
    provider TEXT NOT NULL,
    label TEXT NOT NULL,
    state TEXT NOT NULL,
    -- The account's id at an integration platform.
    reference TEXT,
    sealed BLOB,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (owner, app, provider, label)
);

-- Short-lived or replaceable secrets, by the hash of their name: sign-ins under way, and registered OAuth clients.
CREATE TABLE sealed_notes (
    name_hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    sealed BLOB NOT NULL
);

CREATE TABLE leases (
    name_hash TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- What an owner has used of a plan's limits. A minute and a day are counted from the Unix epoch.
CREATE TABLE allowances (
    owner TEXT PRIMARY KEY,
    minute BIGINT NOT NULL,
    in_minute BIGINT NOT NULL,
    day BIGINT NOT NULL,
    in_day BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE audit (
    owner TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at_ms);
CREATE INDEX audit_by_owner ON audit (owner, at_ms);
CREATE INDEX audit_by_expiry ON audit (expires_at);

CREATE TABLE call_counts (
    day BIGINT NOT NULL,
    owner TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (day, owner)
);

-- Batches of tool vectors, as a cache file holds them, so that one replica embeds a tool for all.
CREATE TABLE vector_batches (
    encoder BIGINT NOT NULL,
    id TEXT NOT NULL,
    records BLOB NOT NULL,
    PRIMARY KEY (encoder, id)
);
