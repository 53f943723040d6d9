"""zkCli, judged by what it prints."""

import re
import subprocess

import jvm

END = "/end-of-output"


def zkcli(ensemble, *commands):
    """Runs the commands in one session, and returns what each printed."""
    # zkCli has no prompt on a pipe, so a failing command marks where each output ends.
    script = "".join(f"get {END}\n{command}\n" for command in [*commands, "quit"])
    main = ["org.apache.zookeeper.ZooKeeperMain", "-waitforconnection"]
    output = subprocess.run(
        [*jvm.java(), *main, "-server", ensemble.followers()[0].address],
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=90,
    ).stdout
    print(output)
    output = re.sub(r"\nWATCHER::\n|\nWatchedEvent .*\n", "", output)
    return [part.strip() for part in output.split(f"Node does not exist: {END}\n")[1:-1]]


def expect(ensemble, *steps):
    """Each step is a command and its exact output."""
    commands = [command for command, _ in steps]
    assert list(zip(commands, zkcli(ensemble, *commands), strict=True)) == list(steps)


def test_nodes(ensemble):
    expect(
        ensemble,
        ("create /nodes one", "Created /nodes"),
        ("create /nodes", "Node already exists: /nodes"),
        ("create -s /nodes/s", "Created /nodes/s0000000000"),
        ("create -e /nodes/e", "Created /nodes/e"),
        ("create -c /nodes/c", "Created /nodes/c"),
        ("create -t 600000 /nodes/t", "Created /nodes/t"),
        ("create /nodes/c/deep", "Created /nodes/c/deep"),
        ("ls /nodes", "[c, e, s0000000000, t]"),
        ("ls -R /nodes/c", "/nodes/c\n/nodes/c/deep"),
        ("get /nodes", "one"),
        ("get /nodes/e", "null"),
        ("set -v 0 /nodes two", ""),
        ("set -v 0 /nodes three", "version No is not valid : /nodes"),
        ("get /nodes", "two"),
        ("getAllChildrenNumber /nodes", "5"),
        ("getEphemerals /nodes", "[/nodes/e]"),
        ("delete /nodes", "Node not empty: /nodes"),
        ("deleteall /nodes", ""),
        ("ls /nodes", "Node does not exist: /nodes"),
    )


def test_stat(ensemble):
    *_, output = zkcli(ensemble, "create /stat", "set /stat four", "create /stat/a", "stat /stat")
    stat = dict(line.split(" = ") for line in output.splitlines())
    assert 0 < int(stat["cZxid"], 16) < int(stat["mZxid"], 16) < int(stat["pZxid"], 16)
    counts = ["cversion", "dataVersion", "aclVersion", "dataLength", "numChildren"]
    assert [stat[name] for name in counts] == ["1", "1", "0", "4", "1"]
    assert stat["ephemeralOwner"] == "0x0"


def test_acls(ensemble):
    expect(
        ensemble,
        ("create /acl secret", "Created /acl"),
        ("getAcl /acl", "'world,'anyone\n: cdrwa"),
        ("setAcl /acl ip:192.0.2.1:cdrwa", ""),
        ("get /acl", "Insufficient permission : /acl"),
        ("addauth digest super:test", ""),
        ("get /acl", "secret"),
        ("setAcl /acl auth::rw", ""),
        ("getAcl /acl", "'digest,'super:D/InIHSb7yEEbrWz8b9l71RjZJU=\n: rw"),
    )


def listing(path, limits, usage):
    return (
        f"absolute path is /zookeeper/quota{path}/zookeeper_limits\n"
        f"Output quota for {path} {limits}\nOutput stat for {path} {usage}"
    )


def test_hard_count_quota(ensemble):
    limits = "count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2"
    expect(
        ensemble,
        ("create /count abc", "Created /count"),
        ("setquota -N 2 /count", ""),
        ("create /count/a de", "Created /count/a"),
        ("create /count/b", "Quota has exceeded : /count/b"),
        ("listquota /count", listing("/count", limits, "count=2,bytes=5")),
        ("delquota /count", ""),
        ("create /count/b", "Created /count/b"),
        ("ls /zookeeper/quota/count", "Node does not exist: /zookeeper/quota/count"),
    )


def test_hard_byte_quota(ensemble):
    expect(
        ensemble,
        ("create /bytes abc", "Created /bytes"),
        ("setquota -B 5 /bytes", ""),
        ("set /bytes abcde", ""),
        ("set /bytes abcdef", "Quota has exceeded : /bytes"),
        ("delquota -B /bytes", ""),
        ("set /bytes abcdef", ""),
    )


def test_soft_quota_refuses_nothing(ensemble):
    limits = "count=1,bytes=-1=;byteHardLimit=-1;countHardLimit=-1"
    expect(
        ensemble,
        ("create /soft", "Created /soft"),
        ("setquota -n 1 /soft", ""),
        ("create /soft/a", "Created /soft/a"),
        ("listquota /soft", listing("/soft", limits, "count=2,bytes=0")),
    )


def test_config(ensemble):
    full, brief = zkcli(ensemble, "config", "config -c")
    *servers, version = full.splitlines()
    assert servers == [member.server_line for member in ensemble.members]
    assert re.fullmatch("version=[0-9a-f]+", version)
    brief_version, addresses = brief.split()
    assert f"version={brief_version}" == version
    assert set(addresses.split(",")) == {member.address for member in ensemble.members}
