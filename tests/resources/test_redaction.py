import pytest

from branchwork_resources.redaction import Redactor


@pytest.mark.parametrize(
    ("name", "value", "said", "masked"),
    [
        ("HF_TOKEN", "made-up-token", "Bearer made-up-token.", "Bearer ***."),
        ("AWS_SECRET_ACCESS_KEY", "made/up+key", "key=made/up+key", "key=***"),
        ("BRANCHWORK_POSTGRES_URL", "postgresql://me:p%40ssword@db/x", "p%40ssword or p@ssword", "*** or ***"),
        ("BRANCHWORK_MODEL_URL", "http://host/v1?api-key=made-up", "GET /v1?api-key=made-up", "GET /v1?api-key=***"),
        ("TOKENIZERS_PARALLELISM", "disabled", "disabled", "disabled"),
        ("BRANCHWORK_MILVUS_URI", "http://milvus:19530", "http://milvus:19530", "http://milvus:19530"),
    ],
)
def test_secrets_of_the_environment_are_masked_and_nothing_else(monkeypatch, name, value, said, masked):
    monkeypatch.setenv(name, value)
    assert Redactor().json({"lines": [said], "count": 1}) == {"lines": [masked], "count": 1}
