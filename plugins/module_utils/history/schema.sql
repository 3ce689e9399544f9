-- Times are seconds since 1970, in UTC. A change here takes a new SCHEMA_VERSION in database.py.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, run_id TEXT NOT NULL, name TEXT NOT NULL, namespace TEXT NOT NULL, suite TEXT,
    scheduler TEXT, started REAL NOT NULL, ended REAL NOT NULL, result TEXT NOT NULL, reason TEXT,
    UNIQUE (run_id, namespace, name, started)
);
CREATE TABLE verdicts (
    run INTEGER NOT NULL REFERENCES runs, node TEXT NOT NULL, machine TEXT, verdict TEXT NOT NULL, reason TEXT,
    message TEXT, -- unless it passed
    driver TEXT,
    PRIMARY KEY (run, node)
) WITHOUT ROWID;
CREATE INDEX failures ON verdicts (run) WHERE verdict = 'failed';
CREATE TABLE findings (
    run INTEGER NOT NULL REFERENCES runs, node TEXT NOT NULL, part INTEGER REFERENCES parts, entry TEXT,
    problem TEXT NOT NULL, action TEXT
);
CREATE INDEX findings_of_a_node ON findings (run, node);
CREATE TABLE clearances ( -- failures that a long check has since outweighed
    run_id TEXT NOT NULL, node TEXT NOT NULL, cleared_by INTEGER NOT NULL REFERENCES runs,
    PRIMARY KEY (run_id, node)
);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE, -- 'GPU ' and its serial, 'NIC ' and its GUID, or 'node ' and a digest of its parts
    model TEXT, uuid TEXT
);
CREATE TABLE sightings (
    part INTEGER NOT NULL REFERENCES parts, node TEXT NOT NULL, slot TEXT NOT NULL, first REAL NOT NULL,
    last REAL NOT NULL,
    PRIMARY KEY (part, node, slot)
) WITHOUT ROWID;
CREATE TABLE shapes ( -- measurements of one shape can be compared
    id INTEGER PRIMARY KEY, entry TEXT NOT NULL, model TEXT NOT NULL, gpus INTEGER NOT NULL, metric TEXT NOT NULL,
    nodes INTEGER NOT NULL,
    size INTEGER NOT NULL, -- of the messages, as the number of its binary digits
    shared INTEGER NOT NULL, across_racks INTEGER NOT NULL, unit TEXT NOT NULL,
    better TEXT, -- 'higher' or 'lower'. Without it, no limit is learned
    UNIQUE (entry, model, gpus, metric, nodes, size, shared, across_racks)
);
CREATE TABLE conditions (
    id INTEGER PRIMARY KEY,
    facts TEXT NOT NULL UNIQUE -- JSON: driver, firmware, kernel, image, suite and settings
);
CREATE TABLE measurements (
    run INTEGER NOT NULL REFERENCES runs, position INTEGER NOT NULL, shape INTEGER NOT NULL REFERENCES shapes,
    conditions INTEGER NOT NULL REFERENCES conditions, part INTEGER NOT NULL REFERENCES parts,
    nodes TEXT NOT NULL, -- separated by commas
    gpu INTEGER, nic TEXT, value REAL NOT NULL, held_to TEXT, limit_origin TEXT, passed INTEGER,
    rerun INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
CREATE VIEW readings AS
    SELECT run_id, datetime(ended, 'unixepoch') AS ended, measurements.nodes AS node, parts.name AS part, gpu, nic,
        entry, metric, value, unit, held_to, limit_origin, passed, rerun, facts AS conditions
    FROM measurements JOIN runs ON runs.id = run JOIN shapes ON shapes.id = shape JOIN parts ON parts.id = part
        JOIN conditions ON conditions.id = measurements.conditions;

-- The rest is learned from the tables above.
CREATE TABLE levels (
    id INTEGER PRIMARY KEY, shape INTEGER NOT NULL REFERENCES shapes, conditions INTEGER NOT NULL REFERENCES conditions,
    level REAL NOT NULL, -- the fleet's performance under these conditions, where that under the first is 1
    UNIQUE (shape, conditions)
);
CREATE TABLE baselines (
    shape INTEGER NOT NULL REFERENCES shapes, part INTEGER NOT NULL REFERENCES parts,
    samples TEXT NOT NULL, -- JSON: its first figures, at level 1
    runs INTEGER NOT NULL, usual REAL NOT NULL, spread REAL,
    recent REAL NOT NULL, -- a moving average of its performance, where the usual one is 1
    PRIMARY KEY (shape, part)
) WITHOUT ROWID;
CREATE TABLE shifts ( -- drops of the whole fleet
    run INTEGER NOT NULL REFERENCES runs, shape INTEGER NOT NULL REFERENCES shapes,
    conditions INTEGER NOT NULL REFERENCES conditions, change TEXT, loss REAL NOT NULL, nodes INTEGER NOT NULL,
    message TEXT NOT NULL
);
CREATE TABLE trends (
    run INTEGER NOT NULL REFERENCES runs, shape INTEGER NOT NULL REFERENCES shapes, lowest REAL NOT NULL,
    median REAL NOT NULL, highest REAL NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (shape, run)
) WITHOUT ROWID
