"""Expected scores were computed by transformers 5 on PyTorch, in float32, from the same files."""

import json

import numpy as np
import onnx
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from spillover.errors import SpilloverError
from spillover.scoring.toxicity import load_scorer

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "good", "bad", "day", "very"]
TEXTS = ["good day", "very very bad day", "bad"]
BERT_TEXTS = ["You are an idiot.", "Thanks for the quick reply!", "That was a damn silly thing to say."]
WIDTH = 32


def own(settings, **toxicity):
    return load_scorer(settings.model_copy(update={"toxicity": settings.toxicity.model_copy(update=toxicity)}))


def scores(scorer, texts):
    return scorer.score(pl.Series(texts))["toxicity"].to_list()


def write_description(folder, **config):
    folder.mkdir(exist_ok=True)
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({"id2label": {0: "fine", 1: "rude", 2: "spam"}, **config}))


def write_xlm_r(folder, seed=0):
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 4}
    tables = {"vocab_size": len(WORDS), "max_position_embeddings": 20, "type_vocab_size": 1, "pad_token_id": 1}
    write_description(folder, model_type="xlm-roberta", hidden_act="gelu", layer_norm_eps=1e-5, **sizes, **tables)
    rng, layer = np.random.RandomState(seed), "roberta.encoder.layer.0"
    tensors = {
        f"roberta.embeddings.{name}_embeddings.weight": rng.normal(size=(rows, WIDTH))
        for name, rows in (("word", len(WORDS)), ("position", 20), ("token_type", 1))
    }
    inner = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    inner += ["intermediate.dense", "output.dense"]
    for name in [*(f"{layer}.{name}" for name in inner), "classifier.dense", "classifier.out_proj"]:
        rows = 3 if name.endswith("out_proj") else WIDTH
        tensors |= {f"{name}.weight": rng.normal(0, 0.25, (rows, WIDTH)), f"{name}.bias": rng.normal(0, 0.1, rows)}
    for name in ("roberta.embeddings", f"{layer}.attention.output", f"{layer}.output"):
        tensors[f"{name}.LayerNorm.weight"], tensors[f"{name}.LayerNorm.bias"] = rng.normal([[1], [0]], 0.1, (2, WIDTH))
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "model.safetensors")
    return str(folder)


def test_toxic_bert_scores_as_it_does_in_pytorch(settings):
    toxic = own(settings, model="unitary/toxic-bert")
    assert scores(toxic, BERT_TEXTS) == pytest.approx([0.9878, 0.0006, 0.7888], abs=0.04)
    threat = own(settings, model="unitary/toxic-bert", label="threat")
    assert scores(threat, BERT_TEXTS)[0] < 0.05
    assert threat.version != toxic.version


@pytest.mark.parametrize(("gpu", "tolerance"), [(False, 0.02), (True, 0.005)])
def test_xlm_r_scores_as_it_does_in_pytorch(settings, tmp_path, monkeypatch, gpu, tolerance):
    monkeypatch.setattr("spillover.scoring.toxicity.classifier.gpus", lambda: gpu)  # which builds in float32
    scorer = own(settings, model=write_xlm_r(tmp_path), label="spam")
    assert scores(scorer, TEXTS) == pytest.approx([0.7964, 0.7851, 0.8347], abs=tolerance)
    assert 0 < scores(scorer, ["very bad day " * 100])[0] < 1


def test_version_follows_the_weights_and_not_the_folder(settings, tmp_path):
    def version(folder, seed):
        return own(settings, model=write_xlm_r(tmp_path / folder, seed), label="rude").version

    assert version("here", 0) == version("there", 0) != version("here", 1)


def test_onnx_classifier_is_run_as_it_is(settings, tmp_path):
    write_description(tmp_path)
    votes = np.zeros((len(WORDS), 3), np.float32)
    votes[WORDS.index("bad"), 1] = np.log(6)
    nodes = [
        helper.make_node("Gather", ["votes", "input_ids"], ["each"]),
        helper.make_node("ReduceMax", ["each"], ["logits"], axes=[1], keepdims=0),
    ]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT32, ["b", "t"]) for name in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["b", 3])
    graph = helper.make_graph(nodes, "votes", inputs, [output], [numpy_helper.from_array(votes, "votes")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), tmp_path / "model.onnx"
    )
    assert scores(own(settings, model=str(tmp_path), label="rude"), TEXTS) == pytest.approx([1 / 3, 6 / 8, 6 / 8])


def test_unknown_label_lists_the_models_own(settings, tmp_path):
    with pytest.raises(SpilloverError, match="fine, rude, spam"):
        own(settings, model=write_xlm_r(tmp_path))


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("pytorch_model.bin", "Pickled weights"),
        ("model.safetensors", "cannot be read as safetensors"),
        ("model.onnx", "does not run as a text classifier"),
    ],
)
def test_unusable_weights_are_explained(settings, tmp_path, name, problem):
    write_description(tmp_path, model_type="bert", hidden_act="gelu")
    (tmp_path / name).write_bytes(b"not a model")
    with pytest.raises(SpilloverError, match=problem):
        own(settings, model=str(tmp_path), label="rude")
