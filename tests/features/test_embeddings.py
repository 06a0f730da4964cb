"""A tiny encoder stands in for the real one: it knows which words praise, and which blame."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import polars as pl
import pytest
from generated import competition, tables, toy
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

from kagglekit import DataError, Frame, Table
from kagglekit.contracts.feature import Column
from kagglekit.features import sentence_model
from kagglekit.features.embeddings import Embeddings, seconds_to_embed, why_unavailable

VARIABLE = sentence_model.FOLDER_VARIABLE
# So many that few occur twice, which leaves TF-IDF little to learn.
WORDS = ["[UNK]", *map("".join, np.random.default_rng(0).choice(list("abcdefgh"), (9_999, 12)))]


def write_model(folder, seed):
    """Words at odd places praise."""
    folder.mkdir()
    vocabulary = {word: place for place, word in enumerate(WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    vectors = np.random.default_rng(seed).normal(0, 0.3, (len(WORDS), 6)).astype(np.float32)
    vectors[1:, 0] += np.arange(1, len(WORDS)) % 2 * 2 - 1
    graph = helper.make_graph(
        [helper.make_node("Gather", ["vectors", "input_ids"], ["by_token"])],
        "look-up",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("by_token", TensorProto.FLOAT, [1, "tokens", 6])],
        [numpy_helper.from_array(vectors, "vectors")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "model.onnx")
    return folder


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(folder := write_model(tmp_path / "model", 0)))
    return folder


def reviews():
    made, random = tables(), np.random.default_rng(0)
    y = random.integers(2, size=len(made.train) + len(made.test))
    places = 2 * random.integers(1, 4_999, (len(y), 5)) + y[:, None]
    note = pl.Series("note", [" ".join(WORDS[at] for at in row) for row in places])
    train = made.train.select("id", note[: len(made.train)], y=y[: len(made.train)])
    return replace(made, train=train, test=made.test.select("id", note[len(train) :]))


def frame(texts):
    column = Column("note", pl.Series("value", texts, pl.String), "text")
    ids = pl.Series([""] * len(texts), dtype=pl.String)
    return Frame({"note": column}, ids, ids == "", np.arange(len(texts)))


def test_a_run_learns_from_meaning_and_predicts_with_the_same_model_only(
    tmp_path, monkeypatch, model
):
    data = competition(tmp_path, made=(made := reviews()), folds=2)
    run = data.train(toy("Ridge"), features="embeddings")
    assert run.local_score > 0.99 > 0.9 > data.train(toy("Ridge")).local_score

    monkeypatch.setenv(VARIABLE, str(shutil.move(model, tmp_path / "moved")))
    assert data.train(like=run).id == run.id
    again, stored = data.predict(run, made.test[:3]), data.predictions(run, "test")[:3]
    np.testing.assert_allclose(again[:, -1].cast(float), stored[:, -1], atol=1e-4)

    monkeypatch.setenv(VARIABLE, str(write_model(tmp_path / "other", 1)))
    with pytest.raises(DataError, match="another model"):
        data.predict(run, made.test[:3])
    assert data.train(toy("Ridge"), features="embeddings").id != run.id


def test_a_text_gets_the_same_numbers_alone_and_from_the_saved_state(tmp_path, monkeypatch, model):
    monkeypatch.setattr("kagglekit.features.embeddings._TEXTS_AT_ONCE", 4)
    texts = [None, "", "unheard of", " ".join(WORDS[:500]), *WORDS[1:9], WORDS[1]]
    (block := Embeddings(**Embeddings.params())).fit(frame(texts), None)
    block.save(tmp_path)
    together = np.column_stack([each.values for each in block.transform(frame(texts))])
    assert np.isnan(together[0]).all()
    assert np.isfinite(together[1:]).all()
    loaded = Embeddings(**Embeddings.params()).load(tmp_path)
    for text, expected in zip(texts, together, strict=True):
        alone = [each.values[0] for each in loaded.transform(frame([text]))]
        np.testing.assert_allclose(alone, expected, atol=1e-6)


def test_a_table_without_text_says_so(model):
    with pytest.raises(DataError, match="no free text"):
        Embeddings(**Embeddings.params()).fit(frame([None]), None)


def test_each_reason_for_no_embeddings_names_the_next_step(monkeypatch, model):
    assert why_unavailable() is None
    (model / "model.onnx").write_text("damaged")
    assert "can't be used" in why_unavailable()
    (model / "tokenizer.json").unlink()
    assert f"no text model in {model}" in why_unavailable()
    monkeypatch.delenv(VARIABLE)
    assert "can't be downloaded" in why_unavailable()
    assert VARIABLE in why_unavailable()
    monkeypatch.setattr(sentence_model, "version", lambda name: "0.21.0")
    assert "newer tokenizers" in why_unavailable()
    monkeypatch.undo()
    monkeypatch.setattr(sentence_model, "_LIBRARIES", ["no-such-library"])
    assert "pip install" in why_unavailable()


def test_the_guess_at_seconds_counts_each_text_once_and_only_its_beginning():
    def seconds(*texts):
        empty = np.empty((len(texts), 0))
        return seconds_to_embed(Table(empty, empty, (), (), (), texts={"note": np.array(texts)}))

    assert seconds("a b", "a b", None) == seconds("a b") < seconds("a b", "c d")
    assert seconds("a " * 1_000) == seconds("a " * 9_000)
