"""Plain text as `doc` and `word`."""

import pytest

from gibbs_core.errors import InputError
from gibbs_core.read.data import read_data


def read(tmp_path, text):
    (tmp_path / "c.txt").write_bytes(text.encode())
    return read_data(tmp_path / "c.txt")


def test_each_line_is_a_document(tmp_path):
    file = read(
        tmp_path, "Ignore: The, a\r\nDocuments:\r\n“The cat’s hat”—a HAT!\r\n\r\nthe\r\nno,yes 42 हिंदी (café).\r\n"
    )
    words = [file.labels["word"][int(code) - 1] for code in file.arrays["word"]]
    assert words == ["cat's", "hat", "hat", "no", "yes", "42", "हिंदी", "café"]
    assert file.arrays["doc"].tolist() == [1, 1, 1, 2, 2, 2, 2, 2]


def test_a_corpus_needs_words(tmp_path):
    with pytest.raises(InputError, match="no words after 'documents:'"):
        read(tmp_path, "documents:\n...\n")


def test_a_column_called_documents_is_still_a_column(tmp_path):
    assert read(tmp_path, "documents\n3\n4\n").arrays["documents"].tolist() == [3, 4]
