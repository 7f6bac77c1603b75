BEGIN TRANSACTION;
CREATE TABLE lines (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, written TEXT, body TEXT, seal TEXT
);
INSERT INTO "lines" VALUES(1,'forecast','2027-01-02T12:41:02+00:00','{"question": {"id": "ferry", "text": "Will the ferry sail?", "asked": "2025-03-01", "background": "", "options": ["Yes", "No"], "crowd": [0.1, 0.9], "context": {}, "source": "", "outcome": null, "resolved": null}, "forecast": {"id": "ferry", "question": "Will the ferry sail?", "asked": "2025-03-01", "probability": 0.1, "evidence": {"similar": [], "passages": [], "estimates": {"crowd": 0.1}, "weights": {"crowd": 1.0, "model": 0.0}, "fitted_on": 0}, "model": "HuggingFaceTB/SmolLM2-360M-Instruct", "adapter": null}}','602c6afd8f0fe851b2892a081ab08fe86903b3ffd09eed35bf227c3385e4f329');
INSERT INTO "lines" VALUES(2,'forecast','2027-01-02T12:41:02+00:00','{"question": {"id": "port", "text": "Which port wins?", "asked": "2025-03-01", "background": "", "options": ["Ayr", "Bude"], "crowd": [0.6, 0.4], "context": {}, "source": "", "outcome": null, "resolved": null}, "forecast": {"id": "port", "question": "Which port wins?", "asked": "2025-03-01", "probabilities": {"Ayr": 0.6, "Bude": 0.4}, "evidence": {"similar": [], "passages": [], "estimates": {"crowd": {"Ayr": 0.6, "Bude": 0.4}}, "weights": {"crowd": 1.0, "model": 0.0}, "fitted_on": 0}, "model": "HuggingFaceTB/SmolLM2-360M-Instruct", "adapter": null}}','27957e695dfe762ccf3e60bc749a969d5b51115148094ecc4dfe2e72456df93b');
INSERT INTO "lines" VALUES(3,'forecast','2027-01-02T12:41:02+00:00','{"question": {"id": "ferry", "text": "Will the ferry sail?", "asked": "2025-03-08", "background": "", "options": ["Yes", "No"], "crowd": [0.99, 0.01], "context": {}, "source": "", "outcome": null, "resolved": null}, "forecast": {"id": "ferry", "question": "Will the ferry sail?", "asked": "2025-03-08", "probability": 0.99, "evidence": {"similar": [], "passages": [], "estimates": {"crowd": 0.99}, "weights": {"crowd": 1.0, "model": 0.0}, "fitted_on": 0}, "model": "HuggingFaceTB/SmolLM2-360M-Instruct", "adapter": null}}','306a3c7e8bc9bceb88cf323f00f2d7a1d661106e0cdc16b3864abd0e05dbab34');
INSERT INTO "lines" VALUES(4,'outcome','2027-01-02T12:41:02+00:00','{"forecast": 1, "outcome": "Yes", "resolved": "2025-04-01"}','35f778b9f401cc7c0ecc378b7e7686cdce3ebf8221ef4a9a8c791f90bb621cfb');
INSERT INTO "lines" VALUES(5,'outcome','2027-01-02T12:41:02+00:00','{"forecast": 3, "outcome": "Yes", "resolved": "2025-04-01"}','f9573111fb188909fb0d516dc92fdc5cc1d886b29376ca90e8083431e81c884a');
CREATE TRIGGER no_update BEFORE UPDATE ON lines BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON lines BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('lines',5);
COMMIT;
PRAGMA user_version = 1;
