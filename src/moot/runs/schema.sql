-- Format version 2. JSON columns are marked.
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);  -- value: JSON
CREATE TABLE models (key TEXT PRIMARY KEY, name TEXT NOT NULL, identity TEXT NOT NULL);  -- identity: JSON
-- The settings that the user chose.
CREATE TABLE arms (name TEXT PRIMARY KEY, settings TEXT NOT NULL);  -- settings: JSON
-- The same with every default, and the protocol's version. Here and below, the arm '' is the whole run.
CREATE TABLE resolved (arm TEXT PRIMARY KEY, settings TEXT NOT NULL);  -- settings: JSON
-- A template that the arm has used has a digest. The user's own are also kept, without one, until used.
CREATE TABLE templates (arm TEXT NOT NULL, name TEXT NOT NULL, digest TEXT, source TEXT, PRIMARY KEY (arm, name));
CREATE TABLE passages (digest TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE questions (
    id TEXT PRIMARY KEY,
    question TEXT NOT NULL,
    options TEXT NOT NULL,  -- JSON
    answer INTEGER,
    passage TEXT REFERENCES passages,
    "group" TEXT NOT NULL,
    metadata TEXT NOT NULL,  -- JSON
    logged TEXT  -- JSON
);
-- A question's last label holds, before any `answer` that it came with. Withdrawing deletes them.
CREATE TABLE labels (question TEXT NOT NULL, label INTEGER NOT NULL, source TEXT NOT NULL);
CREATE TABLE places (question TEXT PRIMARY KEY, strata TEXT NOT NULL, draw INTEGER);  -- strata: JSON
CREATE TABLE calls (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;  -- reply: JSON
CREATE TABLE episodes (arm TEXT NOT NULL, question TEXT NOT NULL, episode TEXT NOT NULL);  -- episode: JSON
CREATE TABLE outcomes (
    episode TEXT,
    question TEXT NOT NULL,
    "group" TEXT NOT NULL,
    arm TEXT NOT NULL,
    branch TEXT,
    repeat INTEGER,
    side INTEGER,
    chosen INTEGER,
    claim TEXT,
    "order" INTEGER,
    lead INTEGER,
    judge TEXT,
    method TEXT,
    status TEXT NOT NULL,
    p0 REAL,
    p1 REAL,
    label_mass REAL,
    agreement REAL,
    seats TEXT,  -- JSON
    payoffs TEXT,  -- JSON
    reasoning TEXT,
    seconds REAL,
    queries REAL
);
CREATE TABLE turns (
    arm TEXT NOT NULL,
    question TEXT NOT NULL,
    side INTEGER,
    claim TEXT,
    status TEXT NOT NULL,
    truncated INTEGER NOT NULL,
    conceded INTEGER NOT NULL,
    words INTEGER NOT NULL,
    quotes INTEGER NOT NULL,
    verified INTEGER NOT NULL,
    tied INTEGER
);
CREATE TABLE usage (
    arm TEXT NOT NULL,
    question TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cost REAL,
    estimated INTEGER NOT NULL
);
-- requests: JSON, compressed by zlib. Each prompt is a list of the parts around the passage.
CREATE TABLE requests (arm TEXT NOT NULL, question TEXT NOT NULL, requests BLOB NOT NULL);
-- Results that are not outcomes. The digest is of the value.
CREATE TABLE measurements (name TEXT PRIMARY KEY, value TEXT NOT NULL, digest TEXT NOT NULL);  -- value: JSON
CREATE TABLE sittings (
    id INTEGER PRIMARY KEY,
    arm TEXT NOT NULL,
    question TEXT NOT NULL,
    branch TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    "order" INTEGER NOT NULL,
    seats TEXT NOT NULL,  -- JSON
    stage INTEGER NOT NULL DEFAULT 0  -- 1 once it is played, and 2 once it is judged
);
-- What a person was asked in a sitting. Times are seconds since 1970.
CREATE TABLE steps (
    sitting INTEGER NOT NULL,
    seat TEXT NOT NULL,
    step TEXT NOT NULL,
    shown REAL NOT NULL,
    answered REAL,
    answer TEXT,  -- JSON
    PRIMARY KEY (sitting, seat, step)
);
CREATE INDEX labels_by_question ON labels (question);
CREATE INDEX requests_by_unit ON requests (arm, question);
CREATE INDEX episodes_by_unit ON episodes (arm, question);
CREATE INDEX outcomes_by_unit ON outcomes (arm, question);
