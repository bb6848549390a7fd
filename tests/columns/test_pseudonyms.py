import ipaddress
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabveil
from tabveil.columns import as_schema, comparable
from tabveil.columns.pseudonyms import Host
from tabveil.columns.pseudonyms.permutation import Permutation

KEYED = {"pseudonym_key": "ab" * 32}
HOSTS = ["192.168.1.30", "192.168.1.31", "192.168.2.7", "10.1.2.3", "52.28.231.150", "2a02:c0:2::17", "fe80::855:e4ef"]


def repeated(values):
    return list(values) * 5


@given(
    st.sets(st.ip_addresses(v=4) | st.ip_addresses(network="2a00::/12"), min_size=1, max_size=20),
    st.binary(min_size=32, max_size=32),
)
def test_pseudonyms_are_new_distinct_and_of_the_same_class(addresses, key):
    hosts = {address: Host(address.max_prefixlen, int(address)) for address in addresses}
    permutation = Permutation(key, hosts.values())
    images = {address: type(address)(permutation.host(host).value) for address, host in hosts.items()}
    assert len(set(images.values())) == len(images)
    for address, image in images.items():
        assert (image.is_private, image.is_multicast) == (address.is_private, address.is_multicast)
        assert image not in addresses or not hosts[address].block.names_hosts


@given(st.integers(0, 2**24 - 1), st.integers(0, 2**24 - 1), st.binary(min_size=32, max_size=32))
def test_a_shared_prefix_stays_shared(first, second, key):
    hosts = [Host(32, 10 << 24 | each & ~1) for each in (first, second)]
    a, b = (Permutation(key, []).host(host).value for host in hosts)
    assert ((a ^ b) >> 8).bit_length() == ((first ^ second) >> 8).bit_length()


def test_a_host_is_the_same_in_every_column_and_inside_text(pass_through):
    real = pd.DataFrame({"src": repeated(HOSTS), "dst": repeated(HOSTS[::-1])})
    real["uri"] = "http://" + real["src"] + "/login"
    real["reverse"] = [ipaddress.ip_address(host).reverse_pointer for host in real["src"]]
    out = pass_through(real)
    assert out["dst"].tolist() == repeated(out["src"][6::-1])
    assert out["uri"].equals("http://" + out["src"] + "/login")
    assert out["reverse"].tolist() == [ipaddress.ip_address(host).reverse_pointer for host in out["src"]]
    assert not any(host in out.to_csv() for host in HOSTS)
    subnets = [host.rpartition(".")[0] for host in out["src"][:3]]
    assert subnets[0] == subnets[1] != subnets[2]


def test_addresses_that_name_no_host_stay(pass_through):
    values = ["0.0.0.0", "127.0.0.1", "224.0.0.251", "255.255.255.255", "ff02::fb", "ff:ff:ff:ff:ff:ff", "-"]
    out = pass_through({"dst": repeated([*values, "192.168.1.255", "08-00-27-F8-3D-02"])})["dst"]
    assert out[:7].tolist() == values
    assert re.fullmatch(r"192\.168\.(?!1\.)\d+\.255", out[7])
    assert re.fullmatch(r"[0-9A-F][048C](-[0-9A-F]{2}){5}", out[8])
    assert out[8] != "08-00-27-F8-3D-02"


def test_a_whole_subnet_keeps_its_ends_and_its_hosts_distinct(pass_through):
    out = pass_through({"dst": repeated(f"10.1.2.{n}" for n in range(256))})["dst"]
    assert out.nunique() == 256
    assert (out[0].endswith(".0"), out[255].endswith(".255")) == (True, True)


def test_rare_hosts_keep_their_subnet_or_their_class(pass_through):
    scanned, clients = [f"192.168.1.{n}" for n in range(100, 140)], [f"{n}.7.7.7" for n in range(20, 60)]
    out = pass_through({"dst": repeated(["192.168.1.1"]) + scanned + clients})["dst"]
    assert out[:45].str.rpartition(".")[0].nunique() == 1
    assert all(ipaddress.ip_address(host).is_global for host in out[45:])
    assert not out.isin(scanned + clients).any()


def test_a_full_private_block_moves_to_another(pass_through):
    out = pass_through({"dst": repeated(f"192.168.{n}.1" for n in range(256))})["dst"]
    assert out.str.startswith("10.").all()
    assert out.nunique() == 256


def test_private_host_names_are_replaced(pass_through):
    private = ["desktop-uc91", "DESKTOP-UC91", "desktop-uc91.local", "ward3.clinic.org", "ec2-52-28-231-150.aws.com"]
    public = ["www.example.com", "wpad", "_ipp._tcp.local", "-"]
    others = [
        "mail to ann@clinic.org",
        r"\\desktop-uc91\share",
        "Chrome/120.0.0.0",
        "1-0-1-0",
        "12:30:45",
        "1.3.6.1.4.1",
    ]
    real = {"dns_query": repeated(private + public), "info": repeated(others + public[:3])}
    out = pass_through(real, KEYED | {"private_domains": ["clinic.org"]})
    name = out["dns_query"][0]
    assert out["dns_query"][:3].tolist() == [name, name.upper(), f"{name}.local"]
    assert out["dns_query"][5:9].tolist() == public
    assert out["info"][1:6].tolist() == [rf"\\{name}\share", *others[2:]]
    assert not re.search("(?i)uc91|ward3|clinic|ann@|52-28", out.to_csv())


def test_the_key_decides_the_pseudonyms(pass_through):
    real = {"src": repeated(HOSTS)}
    assert pass_through(real, KEYED).equals(pass_through(real, KEYED))
    assert not pass_through(real).equals(pass_through(real))


def test_the_key_makes_rows_comparable_again(pass_through):
    real = pd.DataFrame({"src": repeated(HOSTS) + [f"172.16.0.{n}" for n in range(1, 30)]})
    (ours,), theirs = comparable(as_schema(KEYED).complete(real), [real], pass_through(real, KEYED), None, None)
    assert ours["src"].tolist() == theirs["src"].tolist()
    assert ours["src"][:7].tolist() == HOSTS


def test_a_verbatim_category_is_left_alone(pass_through):
    real = pd.DataFrame({"enzyme": repeated(["1.1.1.1", "2.7.11.1"])})
    assert pass_through(real, {"columns": {"enzyme": {"kind": "category", "verbatim": True}}}).equals(real)


@pytest.mark.parametrize("unit", [None, "src"])
def test_a_release_shares_no_address_and_no_key(unit, tmp_path):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"src": [f"192.168.1.{n}" for n in rng.integers(1, 40, 400)], "dst": rng.choice(HOSTS, 400)})
    real["Flow ID"] = real["src"] + "-" + real["dst"] + "-" + rng.integers(1024, 65_535, 400).astype(str)
    tabveil.run(real.assign(duration=rng.lognormal(size=400).round(3)), tmp_path, unit=unit, jobs=1)
    shared = "".join(path.read_text() for path in (tmp_path / "share").iterdir())
    assert not any(value in shared for value in real.stack().unique())
    assert as_schema(tmp_path / "private" / "schema.toml").pseudonym_key not in shared
