import subprocess
import sys
from pathlib import Path

import pytest

from mlinfra import catalog
from mlinfra.catalog import DGX_H100, H100
from mlinfra.errors import InputError, UnknownValueError
from mlinfra.formats import BF16, FP8, FP16
from mlinfra.napkin import power

VERSION_1 = Path(__file__).with_name("version1.toml")


@pytest.fixture
def read(tmp_path):
    def read(text, name="mine.toml"):
        (tmp_path / name).write_text(text, "utf-8")
        return catalog.hardware(tmp_path / name)

    return read


def values(part):
    return {name: getattr(part, name) for name in part.specs() if part.knows(name)}


def test_a_version_1_file_keeps_its_meaning():
    cluster = catalog.hardware(VERSION_1)
    chip = cluster.accelerator
    assert (cluster.name, cluster.nodes, cluster.gpus) == ("Lab", 16, 64)
    assert (chip.name, chip.vendor, chip.year, chip.source) == (
        "Lab GPU",
        "Acme",
        2025,
        "a quotation",
    )
    assert chip.dense_peaks == {BF16: 989e12, FP8: 2000e12}
    # fmt: off
    assert values(chip) == pytest.approx({
        "capacity": 80 * 2**30, "bandwidth": 3.35e12, "tdp": 700, "link_one_way": 450e9,
        "die_area": 814e-6, "stacks": 5, "sms": 132, "price": 25000, "rent": 0.001,
    })
    assert values(cluster.node) == pytest.approx({
        "network_one_way": 50e9, "host_link_one_way": 64e9, "host_memory": 1e12, "host_power": 800,
        "switch_power": 0, "network_power": 100, "conversion_loss": 300, "switches": 2,
        "height": 4, "mass": 60, "price": 150000, "mtbf": 7.2e6,
        "rated_power": 6500,  # the DGX's 10.2 kW, less 4 GPUs and 900 W of other parts
    })
    assert values(cluster) == pytest.approx({
        "pue": 1.25, "site_power": 1e5, "rack_power": 3e4, "electricity": 2.5e-8,
        "network_price": 2e5, "lifetime": 4 * 365.25 * 86400,
    })
    # fmt: on


def test_a_file_works_where_a_name_does():
    assert catalog.accelerator(str(VERSION_1)).name == "Lab GPU"
    assert power.it_load(catalog.node(VERSION_1)).total == 4 * 700 + 1200


def test_a_base_keeps_what_the_file_does_not_give_with_its_source(read):
    chip = read('base = "H100"\ndense_peaks = { bf16 = "800 TFLOP/s" }\nprice = "unknown"')
    assert (chip.name, chip.peak(BF16), chip.peak(FP16)) == ("mine", 800e12, 989e12)
    assert (chip.source_of("BF16"), chip.source_of("FP16")) == ("mine.toml", H100.source)
    with pytest.raises(UnknownValueError, match="price"):
        _ = chip.price


def test_files_name_each_other_from_their_own_folder(read):
    read('base = "h200"\ntdp = "600 W"', "gpu.toml")
    read('base = "dgx-h100"\naccelerator = "gpu.toml"', "node.toml")
    cluster = read('node = "node.toml"\nnodes = "1,024"')
    assert (cluster.gpus, cluster.accelerator.tdp) == (8192, 600)
    assert cluster.node.host_power == DGX_H100.host_power


@pytest.mark.parametrize(
    ("line", "spec", "value"),
    [
        ('capacity = "80 GB"', "capacity", 80e9),
        ('capacity = "80 GiB"', "capacity", 80 * 2**30),
        ('Capacity = "80gb"', "capacity", 80e9),
        ('capacity = "94 GB HBM3"', "capacity", 94e9),
        ('capacity = "81,559 MiB"', "capacity", 81559 * 2**20),
        ("capacity = 80 GB  # no quotes", "capacity", 80e9),
        ("capacity = “80 GB”", "capacity", 80e9),
        ("capacity = null", "capacity", H100.capacity),
        ('bandwidth = "2,039 GB/s"', "bandwidth", 2039e9),
        ('bandwidth = "4,8 TB/s"', "bandwidth", 4.8e12),
        ('bandwidth = "21,000,000 GB/s"\nunusual = true', "bandwidth", 21e15),
        ('link-two-way = "600 GB/s"', "link_one_way", 300e9),
        ('TDP = "Up to 350W"', "tdp", 350),
        ('rent = "$3.60 per GPU per hour"', "rent", 0.001),
        ('sms = "114"', "sms", 114),
    ],
)
def test_values_as_people_type_them(read, line, spec, value):
    assert getattr(read(f'base = "h100"\n{line}'), spec) == value


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ('bandwith = "3 TB/s"', "'bandwith'.*'bandwidth'"),
        ('bandwith = ""', "'bandwith'"),
        ('[acelerator]\nbase = "h100"', "'accelerator'"),
        ('base = "h100"\ngpus = 8', r"'gpus'.*\[node\]"),
        ("capacity = 80", "capacity: .*'80 GiB'"),
        ('capacity = "80 W"', "capacity: .*GiB"),
        ('capacity = "80 Gb"', "capacity: .*'80 GB'"),
        ('capacity = "-80 GB"', "capacity: .*-80"),
        ('base = "h100"\nrent = 0', 'rent: .*"unknown"'),
        ('bandwidth = "2,039 TB/s"', "bandwidth: .*'2039 TB/s'.*'2.039 TB/s'"),
        ('bandwidth = "2.039 GB/s"', "bandwidth: .*unusual = true"),
        ('nvlink = "900 GB/s"', "link_two_way"),
        ('link_one_way = "900 GB/s bidirectional"', "link_two_way"),
        ('link_one_way = "1 GB/s"\nlink_two_way = "2 GB/s"', "link_two_way"),
        ('dense_peaks = { bf16 = "1,979 teraFLOPS*" }', "bf16: .*sparse_peaks"),
        ('dense_peaks = "989 TFLOP/s"', "dense_peaks: .*bf16"),
        ('dense_peaks = { bf61 = "989 TFLOP/s" }', "'bf16'"),
        ('base = "dgx-h100"\nnetwork_one_way = "400 GB/s"', "network_one_way: .*400 GB/s"),
        ('node = "dgx-h100"\nnodes = 4\npue = 0.5', "pue: .*0.5"),
        ('[node]\naccelerator = "h100"', "gpus"),
        ('[accelerator]\nbase = "h100"\n[cluster]\nnodes = 2', r"\[node\]"),
        ('base = "h1000"', "base: .*'h1000'"),
        ('base = "mine.toml"', "base: .*mine.toml"),
        ('tdp = "1 kW"\nTDP = "2 kW"', "'tdp'"),
        ('version = 2\nnew_key = "x"', "version: 2"),
        ("# nothing", r"\[accelerator\]"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_the_key_and_the_fix(read, text, culprit):
    with pytest.raises(InputError, match=f"mine.toml: .*{culprit}") as raised:
        read(text)
    assert "\n" not in str(raised.value)


def test_a_name_stays_text(read):
    chip = read('base = "h100"\nname = "<b>\\u001b[2J"\nsource = "<script>"\ntdp = "9 W"')
    html = chip._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<script>" not in html
    assert "\x1b" not in html + repr(chip.sheet()) + repr(chip)


@pytest.mark.parametrize(
    "text",
    [
        'accelerator = { base = "new/gpu.toml" }',
        'accelerator.base = "new/gpu.toml"',
        "base = “new/gpu.toml”",
        '[accelerator]\nbase = "new/gpu.toml"\n[node]\nbase = "old/node.toml"',
    ],
)
def test_a_bundle_describes_the_same_hardware_as_its_files(tmp_path, text):
    def save(folder, texts):
        for name, each in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(each, "utf-8")
        return folder / "mine.toml"

    files = {
        "mine.toml": text,
        "new/gpu.toml": 'base = "h200"',
        "old/gpu.toml": 'base = "a100"',
        "old/node.toml": 'base = "dgx-h100"\naccelerator = "gpu.toml"',
    }
    original = save(tmp_path / "original", files)
    bundle = catalog.bundle_hardware(original)
    copy = save(tmp_path / "copy", bundle.texts)
    assert catalog.hardware(copy) == catalog.hardware(original)
    assert catalog.bundle_hardware(copy) == bundle


def test_a_file_that_names_no_other_needs_nothing_that_a_browser_lacks():
    code = "import sys, mlinfra.catalog as c; c.bundle_hardware(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, VERSION_1], text=True)
    assert "tomli_w" not in loaded.split()
