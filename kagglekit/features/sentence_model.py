"""A pretrained sentence encoder on ONNX Runtime, from the model hub or the user's folder."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit.errors import DataError
from kagglekit.resources import cores
from kagglekit.storage.digests import digest, file_digest

FOLDER_VARIABLE = "KAGGLEKIT_TEXT_MODEL"
MOST_TOKENS = 128

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER = "tokenizer.json"
# In order of preference. The quantized network takes a third of the time, for nearly equal vectors.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_INSTALL = (
    'Run `pip install onnxruntime "tokenizers>=1" huggingface_hub` in kagglekit\'s environment.'
)
_NAME_A_FOLDER = f"Set {FOLDER_VARIABLE} to a folder that holds {_TOKENIZER} and model.onnx."


def library_versions() -> dict[str, str]:
    """The versions of those that decide the vectors. Raises if the `text` extra is missing."""
    try:
        found = {name: version(name) for name in _LIBRARIES}
    except PackageNotFoundError as error:
        raise DataError(f"Text embeddings need {error.name}. {_INSTALL}") from None
    if found["tokenizers"].startswith("0."):
        raise DataError(f"Text embeddings need a newer tokenizers. {_INSTALL}")
    return {name: found[name] for name in ("onnxruntime", "tokenizers")}


@dataclass(frozen=True)
class ModelFiles:
    """Where an encoder's two files lie."""

    tokenizer: Path
    network: Path

    @classmethod
    def find(cls) -> Self:
        """In the folder that the user named; or else in the hub's cache, downloaded once."""
        library_versions()
        if named := os.environ.get(FOLDER_VARIABLE):
            folder = Path(named).expanduser()
            networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
            if not (networks and (folder / _TOKENIZER).is_file()):
                raise DataError(f"There is no text model in {folder}. {_NAME_A_FOLDER}")
            return cls(folder / _TOKENIZER, networks[0])
        return cls(_downloaded(_TOKENIZER), _downloaded(_NETWORKS[0]))

    @property
    def fingerprint(self) -> str:
        return digest(file_digest(self.tokenizer), file_digest(self.network))[:16]


class SentenceModel:
    """Turns a text into the mean of its tokens' vectors, at unit length."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                str(files.network), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.width = len(self._vector("a test"))
        except Exception as error:  # Neither library has a class of its own for all its errors.
            raise DataError(
                f"The text model {files.network} can't be used: {error}. {_NAME_A_FOLDER}"
            ) from error

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """One text at a time: in a batch, quantization would let texts change each other."""
        with ThreadPoolExecutor(cores()) as pool:
            found = list(pool.map(self._vector, texts))
        return np.array(found, np.float32).reshape(len(texts), self.width)

    def _vector(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        [by_token] = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        total = by_token.sum(axis=0)
        return total / (np.linalg.norm(total) or 1)


def _downloaded(name: str) -> Path:
    import huggingface_hub as hub

    if isinstance(kept := hub.try_to_load_from_cache(_REPOSITORY, name, revision=_REVISION), str):
        return Path(kept)
    try:
        # Without a network this fails at once, where a download would retry for 20 seconds.
        hub.get_hf_file_metadata(hub.hf_hub_url(_REPOSITORY, name, revision=_REVISION))
        return Path(hub.hf_hub_download(_REPOSITORY, name, revision=_REVISION))
    except Exception as error:  # The errors of its HTTP library come through, too.
        raise DataError(
            f"The text model {_REPOSITORY} can't be downloaded ({type(error).__name__}). "
            f"Connect to the internet, or use a copy. {_NAME_A_FOLDER}"
        ) from error
