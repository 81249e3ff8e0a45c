"""`prune_` and `report` on live models: which tensors they choose, and along which axes."""

import copy

import ndops
import numpy as np
import pytest
from support import need, python

torch = need("torch")
nn = torch.nn
SMALL = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "vocab_size": 96}
SMALL |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 8}
EXPERTS = SMALL | {"num_local_experts": 4, "num_experts_per_tok": 2}
ARCHITECTURES = {
    "GPT2LMHeadModel": {"n_embd": 32, "n_layer": 1, "n_head": 2, "vocab_size": 96},
    "T5ForConditionalGeneration": {"d_model": 32, "d_ff": 48, "d_kv": 8, "num_layers": 1},
    "MixtralForCausalLM": EXPERTS,
    "GptOssForCausalLM": EXPERTS,
    "Llama4ForCausalLM": EXPERTS | {"intermediate_size_mlp": 48},
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(24)


def small(name):
    kind = getattr(need("transformers"), name)
    return kind(kind.config_class(**ARCHITECTURES[name]))


def is_two_of_four(x, axis):
    return bool((x.movedim(axis, -1).reshape(-1, 4).count_nonzero(1) == 2).all())


def bits_of(model):
    return {name: x.flatten().view(torch.uint8).tolist() for name, x in model.state_dict().items()}


@pytest.mark.parametrize("name", [*ARCHITECTURES, "LSTM"])
def test_the_command_gives_the_same_bits(name, tmp_path):
    model = nn.LSTM(8, 12, 2, bidirectional=True) if name == "LSTM" else small(name)
    if name == "LSTM":
        (tmp_path / "in").mkdir()
        torch.save(model.state_dict(), tmp_path / "in/lstm.pt")
    else:
        model.save_pretrained(tmp_path / "in")
    for settings in ({"sparsity": 0.6}, {"sparsity": 0.3, "scope": "row"}, {"nm": "2:4"}):
        flags = [f"--{key}={value}" for key, value in settings.items()]
        python("-m", "ndops", "prune", "in", "-o", "out", "--force", *flags, cwd=tmp_path)
        if name == "LSTM":
            theirs = copy.deepcopy(model)
            theirs.load_state_dict(torch.load(tmp_path / "out/lstm.pt"))
        else:
            theirs = type(model).from_pretrained(tmp_path / "out")
        ours = copy.deepcopy(model)
        ndops.torch.prune_(ours, **settings)
        before, wanted = bits_of(model), bits_of(theirs)
        assert [key for key, bits in bits_of(ours).items() if bits != wanted[key]] == []
        assert [key for key in before if before[key] != wanted[key]] != []


@pytest.mark.parametrize(
    ("name", "axis"),
    [("MixtralForCausalLM", 2), ("GptOssForCausalLM", 1), ("Llama4ForCausalLM", 1)],
)
def test_stacked_experts_are_pruned_along_their_inputs(name, axis):
    model = small(name)
    ndops.torch.prune_(model, nm=(2, 4))
    stacks = [x for x in model.parameters() if x.ndim == 3]
    assert [is_two_of_four(x, axis) for x in stacks] == [True, True]
    assert ndops.report(model, weights=True, require_nm=True).passed
    ndops.torch.prune_(model, 0.75, scope="row")
    assert all((x.count_nonzero(axis) == x.shape[axis] // 4).all() for x in stacks)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_scripted_and_recurrent_layers_are_pruned():
    layers = nn.Sequential(nn.Embedding(8, 8), nn.Linear(8, 4), nn.ConvTranspose1d(4, 8, 1))
    scripted = torch.jit.script(layers)
    recurrent = nn.ModuleList([nn.LSTM(4, 8), nn.GRUCell(4, 8)])
    for model in (scripted, recurrent):
        ndops.torch.prune_(model, nm=(2, 4))
    assert layers[0].weight.all()
    assert is_two_of_four(layers[1].weight, 1) and is_two_of_four(layers[2].weight, 0)
    assert [is_two_of_four(x, 1) for x in recurrent.parameters() if x.ndim == 2] == [True] * 4


@pytest.mark.filterwarnings("ignore")
def test_bitsandbytes_layers_are_refused_before_anything_changes():
    bnb = need("bitsandbytes")
    for layer in (
        bnb.nn.Linear4bit(64, 8),
        bnb.nn.Linear4bit(64, 8, quant_storage=torch.bfloat16),
        bnb.nn.Linear8bitLt(64, 8, has_fp16_weights=False),
    ):
        model = nn.Sequential(nn.Linear(64, 64), layer.to("cpu"))
        before = bits_of(nn.ParameterList(x.data for x in model[0].parameters()))
        codes = layer.weight.data.view(torch.uint8).clone()
        with pytest.raises(ValueError, match=r"'1\.weight' .*quantised"):
            ndops.torch.prune_(model, 0.5)
        assert bits_of(nn.ParameterList(x.data for x in model[0].parameters())) == before
        assert layer.weight.data.view(torch.uint8).equal(codes)


def test_small_adapters_keep_their_share_by_default():
    model = nn.ModuleDict({"base": nn.Linear(8, 8), "lora_B": nn.Linear(4, 8, bias=False)})
    model.lora_B.weight.data *= 1e-4
    with pytest.raises(ValueError, match=r"would leave nothing of 'lora_B\.weight'"):
        ndops.torch.prune_(model, 0.5, scope="global")
    assert model.base.weight.all()
    ndops.torch.prune_(model, 0.5)
    assert [int(layer.weight.count_nonzero()) for layer in model.values()] == [32, 16]


def test_a_transposed_view_is_not_pruned_twice():
    model = nn.ModuleDict({"encode": nn.Linear(8, 4), "decode": nn.Linear(4, 8)})
    model.decode.weight = nn.Parameter(model.encode.weight.data.T)
    with pytest.raises(ValueError, match="shares elements with"):
        ndops.torch.prune_(model, nm=(2, 4))
    assert model.encode.weight.all()
    with pytest.warns(UserWarning, match=r"decode\.weight changes too"):
        ndops.torch.prune_(model, nm=(2, 4), exclude="decode.weight")
    assert is_two_of_four(model.encode.weight, 1)


@pytest.mark.parametrize("norm", [nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm])
def test_an_excluded_spectral_norm_does_not_change(norm):
    model = nn.Sequential(norm(nn.Linear(8, 8)), nn.Linear(8, 8))
    before = bits_of(model[0])
    ndops.report(model)
    ndops.torch.prune_(model, 0.5, exclude="0.*")
    assert bits_of(model[0]) == before and model.training and model[0].training
    assert model[1].weight.count_nonzero() == 32


@pytest.mark.parametrize("share", [torch.tensor(0.3), np.float32(0.3), np.linspace(0, 1, 11)[3]])
def test_a_share_with_a_rounding_error_takes_what_was_meant(share):
    layer = nn.Linear(5, 2)
    ndops.torch.prune_(layer, share)
    assert layer.weight.count_nonzero() == 7
    assert ndops.report(layer, weights=True, min_sparsity=share, max_sparsity=share).passed


def test_a_wrapper_or_a_hook_of_the_state_dict_hides_no_layer():
    wrap = need("torch.distributed.algorithms._checkpoint.checkpoint_wrapper").checkpoint_wrapper
    inner = nn.Sequential(nn.Embedding(8, 8), nn.LayerNorm((8, 8)), nn.Linear(8, 8))
    model = nn.Sequential(wrap(inner), nn.Linear(8, 8), nn.Linear(8, 8))

    def halve_and_drop(_module, state, *_):
        state["1.weight"] = state["1.weight"].detach().half()
        del state["2.weight"]

    model.register_state_dict_post_hook(halve_and_drop)
    ndops.torch.prune_(model, 0.5)
    kept = [int(layer.weight.count_nonzero()) for layer in (*inner, *model[1:])]
    assert kept == [64, 64, 32, 32, 32]
    model.register_state_dict_post_hook(lambda _, state, *__: state.update(w=torch.ones(4, 4)))
    with pytest.raises(ValueError, match="in no layer"):
        ndops.torch.prune_(model, 0.5)
    computed = nn.Sequential(wrap(nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))))
    assert ndops.report(computed, weights=True).to_dict()["total"]["elements"] == 16
    with pytest.raises(ValueError, match=r"0\.weight is computed"):
        ndops.torch.prune_(computed, 0.5)


def test_a_refusal_leaves_autograd_as_it_was():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    model[0].weight.data *= 1e-6
    loss = model(torch.ones(1, 4)).sum()
    with pytest.raises(ValueError, match="would leave nothing"):
        ndops.torch.prune_(model, 0.5, scope="global")
    loss.backward()
    assert model[0].weight.grad.any()
    with pytest.raises(ValueError, match="uninitialised"):
        ndops.torch.prune_(nn.LazyLinear(4), 0.5)


def test_a_weight_that_is_a_buffer_an_attribute_or_a_parametrization_is_gated(tmp_path):
    def with_weight(keep):
        layer = nn.Linear(4, 4)
        del layer.weight
        keep(layer, torch.ones(4, 4))
        return layer

    plain = (
        with_weight(lambda layer, x: layer.register_buffer("weight", x)),
        with_weight(lambda layer, x: layer.register_buffer("weight", x, persistent=False)),
        with_weight(lambda layer, x: setattr(layer, "weight", x)),
    )
    norms = (nn.utils.parametrizations.weight_norm, nn.utils.parametrizations.orthogonal)
    for dense in (*plain, *(norm(nn.Linear(4, 4)) for norm in norms)):
        model = nn.Sequential(nn.Linear(4, 4), dense)
        ndops.torch.prune_(model, nm=(2, 4), include="0.weight")
        found = ndops.report(model, weights=True, require_nm=True)
        assert not found.passed and "1.weight" in "".join(found.messages)
        if dense in plain:
            torch.save(model, tmp_path / "whole.pt")
            assert not ndops.report(tmp_path / "whole.pt", weights=True, require_nm=True).passed
