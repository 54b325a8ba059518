"""An operator's own model: a BERT or XLM-R classifier in safetensors, or any text classifier in ONNX."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.toxicity import files, graph
from spillover.scoring.toxicity.model import GRAPH_FORMAT, Array, Piece, gpus, open_session
from spillover.scoring.toxicity.pieces import cut
from spillover.settings import Settings

_WEIGHTS = ("model.safetensors", "model.onnx", "onnx/model.onnx")
_VOCABULARIES = ("tokenizer.json", "vocab.txt")
_TOXIC_LABELS = ("toxic", "toxicity")
_PIECE_TOKENS = 126
_LAYOUTS = {
    "bert": ("bert.", "bert.pooler.dense", "classifier"),
    "roberta": ("roberta.", "classifier.dense", "classifier.out_proj"),
    "xlm-roberta": ("roberta.", "classifier.dense", "classifier.out_proj"),
}


class Classifier:
    languages: frozenset[str] | None = None

    def __init__(self, name: str, settings: Settings, progress: Progress) -> None:
        folder = Path(name).expanduser()
        folder = folder if folder.is_dir() else _from_hub(name, progress)
        weights, vocabulary = _first(folder, _WEIGHTS), _first(folder, _VOCABULARIES)
        config = _read_json(_first(folder, ("config.json",)))
        self._label = _label_index(config, settings.toxicity.label)
        self._exclusive = config.get("problem_type") != "multi_label_classification"
        self._tokenizer = _tokenizer(vocabulary)
        self._ends = self._tokenizer.encode("").ids
        self._limit = min(_PIECE_TOKENS, config.get("max_position_embeddings", 512) - 4)
        content = _content_hash(weights, settings.models), config
        self.version = "own-" + files.fingerprint(content, self._tokenizer.to_str(), self._label)
        if weights.suffix == ".safetensors":
            built = settings.models / f"classifier-{files.fingerprint(content, GRAPH_FORMAT, bool(gpus()))}"
            weights = files.build_once(built, lambda into: _build(weights, config, into)) / "model.onnx"
        try:
            self._session = open_session(weights)
            self._inputs = {item.name: item.type for item in self._session.get_inputs()}
            self.read(np.array(self.split("hello", None)), whole=True)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise SpilloverError(
                f"{weights} does not run as a text classifier ({error}). It must take input_ids, and may take "
                "attention_mask and token_type_ids; its first output must hold a logit for each label."
            ) from None

    def split(self, text: str, language: str | None) -> list[Piece]:
        pieces = cut(text, lambda part: self._tokenizer.encode(part, add_special_tokens=False).ids, self._limit)
        return [[*self._ends[:1], *piece, *self._ends[1:]] for piece in pieces]

    def read(self, pieces: Array, whole: bool) -> Array:
        known = {"input_ids": pieces, "attention_mask": np.ones_like(pieces), "token_type_ids": np.zeros_like(pieces)}
        feed = {
            name: known[name].astype(np.int32 if "int32" in kind else np.int64) for name, kind in self._inputs.items()
        }
        outputs = self._session.run(None, feed)
        logits, log_odds = outputs[0], outputs[0][:, self._label]
        if self._exclusive and logits.shape[1] > 1:
            log_odds = log_odds - np.logaddexp.reduce(np.delete(logits, self._label, axis=1), axis=1)
        return np.column_stack([*(output for output in outputs if whole and output.ndim == 2), log_odds])


def _from_hub(name: str, progress: Progress) -> Path:
    """The model's folder in the hub cache. A cached model is used as it is, so that scores do not change unasked."""
    from huggingface_hub import list_repo_files

    groups = ("config.json",), _WEIGHTS, _VOCABULARIES
    try:
        if not all(any(files.cached(name, file) for file in group) for group in groups):
            offered = list_repo_files(name)
            for group in (("tokenizer_config.json",), *groups):
                for file in [file for file in group if file in offered][:1]:
                    files.fetch(name, file, None, progress)
        return files.fetch(name, "config.json", None, progress).parent
    except Exception as error:  # The hub's, its HTTP client's and the file system's errors share no other base.
        raise SpilloverError(
            f"The toxicity model {name!r} is not a folder, and could not be downloaded ({type(error).__name__}). "
            "Check its name, or download it elsewhere and set SPILLOVER_TOXICITY__MODEL to its folder."
        ) from None


def _first(folder: Path, names: tuple[str, ...]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    advice = " Pickled weights (.bin, .pt) can run code, so are never loaded: convert them." * (names == _WEIGHTS)
    raise SpilloverError(f"The toxicity model in {folder} needs {' or '.join(names)}.{advice}")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise SpilloverError(f"{path} is not a JSON object ({error}). Replace the file.") from None


def _label_index(config: dict[str, Any], wanted: str | None) -> int:
    labels = {name: int(index) for index, name in config.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).items()}
    for name, index in labels.items():
        if name == wanted or (wanted is None and (name.lower() in _TOXIC_LABELS or len(labels) == 1)):
            return index
    raise SpilloverError(f"Set SPILLOVER_TOXICITY__LABEL to one of the model's labels: {', '.join(labels)}.")


def _tokenizer(vocabulary: Path) -> Tokenizer:
    options = vocabulary.with_name("tokenizer_config.json")
    try:
        if vocabulary.suffix == ".json":
            tokenizer = Tokenizer.from_file(str(vocabulary))
        else:
            lowercase = _read_json(options).get("do_lower_case", True) if options.exists() else True
            tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(vocabulary), lowercase=lowercase).to_str())
    except Exception as error:  # tokenizers raises Exception itself.
        raise SpilloverError(f"{vocabulary} cannot be read ({error}). Replace the file.") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _content_hash(weights: Path, models: Path) -> str:
    """The hash of the weights and of any data files beside them, read again only when one of them has changed."""
    paths = sorted(weights.parent.glob(f"{weights.name}*"))
    stamp = files.fingerprint([(path.resolve(), path.stat().st_size, path.stat().st_ctime_ns) for path in paths])

    def record(into: Path) -> None:
        (into / "hash").write_text(files.fingerprint([files.sha256(path) for path in paths]))

    return (files.build_once(models / "hashes" / stamp, record) / "hash").read_text()


def _build(path: Path, config: dict[str, Any], into: Path) -> None:
    kind = config.get("model_type", "")
    usual = config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    if kind not in _LAYOUTS or not usual:
        raise SpilloverError(f"{path} is not a plain BERT or XLM-R model. Export it to ONNX, and give that folder.")
    prefix, pooler, output = _LAYOUTS[kind]
    checkpoint = files.Checkpoint(path)
    if not {f"{pooler}.weight", f"{output}.weight"} <= checkpoint.names:
        raise SpilloverError(f"{path} has no classification head. Give a model trained for sequence classification.")

    def encoder(name: str) -> Array:
        return checkpoint(prefix + name)

    model, epsilon = graph.Graph(into / "model.onnx", int8=not gpus()), config.get("layer_norm_eps", 1e-12)
    words = checkpoint.blocks(f"{prefix}embeddings.word_embeddings.weight")
    x = graph.embed(model, words, encoder, epsilon, 0 if kind == "bert" else config.get("pad_token_id", 1) + 1)
    for index in range(config["num_hidden_layers"]):
        x = graph.layer(model, x, encoder, index, config["num_attention_heads"], epsilon)
    features = model.op("Tanh", model.linear(model.op("Gather", x, np.array(0, np.int64), axis=1), checkpoint, pooler))
    model.save([graph.TOKENS], logits=model.linear(features, checkpoint, output), features=features)
