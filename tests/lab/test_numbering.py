"""Our numbering of the GPUs against what real Slurm's own filter opens, for seeded random configurations."""

import json
import random

import pytest

from node import Site

DEVICES = {f"nvidia{minor}": f"195 {minor}" for minor in range(4, 13)}


def spell_files(rng, minors):
    if len(minors) > 1 and minors == list(range(minors[0], minors[-1] + 1)):
        return f"/dev/nvidia[{minors[0]}-{minors[-1]}]"
    if rng.random() < 0.5:
        return f"/dev/nvidia[{','.join(map(str, minors))}]"
    return ",".join(f"/dev/nvidia{minor}" for minor in minors)


def random_site(seed):
    """Several types with gaps, in any order, over includes, with more lines than slurm.conf has use for."""
    rng = random.Random(seed)
    minors = rng.sample(range(13), 6)
    types = rng.sample(["a100", "v100", "t4"], rng.randint(1, 3))
    lines, counts = [], {}
    while minors:
        size = rng.randint(1, 3)
        group, minors = rng.choice([sorted, list])(minors[:size]), minors[size:]
        kind = rng.choice(types)
        counts[kind] = counts.get(kind, 0) + len(group)
        node = rng.choice(["", "NodeName=node1 ", "nodename=node[1-3],other "])
        lines.append(f"{node}Name=gpu\tType={kind} {rng.choice(['File', 'FILE'])}={spell_files(rng, group)}\n")
    lines.insert(rng.randrange(len(lines)), "NodeName=node[2-9] Name=gpu Type=a100 File=/dev/nvidia[0-3] # not ours\n")
    cut = rng.randrange(len(lines))
    wanted = [(kind, max(1, count - rng.randint(0, 1)))
              for kind, count in rng.sample(sorted(counts.items()), len(counts))]
    if rng.random() < 0.25:
        gres = f"gpu:{sum(count for _, count in wanted)}"
    else:
        gres = ",".join(f"gpu:{kind}:{count}" for kind, count in wanted)
    return Site(gres=gres, gres_conf="Include more.conf\n" + "".join(lines[cut:]),
                files={"more.conf": "".join(lines[:cut])}, devices=DEVICES)


def compare_with_slurm(node, ours):
    """Gives each GPU to a job of its own, and sets Slurm's index for the job against what opens only there."""
    jobs = [node.submit("alice", "--gres=gpu:1", "opens >/run/lab/$SLURM_JOB_ID.opens; exec sleep 1000") for _ in ours]
    node.until(" && ".join(f"[ -s /run/lab/{job}.opens ]" for job in jobs))
    opened = [set(node.sh(f"cat /run/lab/{job}.opens").split()) for job in jobs]
    indices = node.sh(f"for job in {' '.join(jobs)}; do scontrol -d show job $job | grep -oP 'IDX:\\K[0-9]+'; done")
    unmanaged = set(node.output("bob", "", "opens")[0].split())
    slurms = {int(index): sorted(f"/dev/{name}" for name in files - unmanaged)
              for index, files in zip(indices.split(), opened)}
    assert {gpu["index"]: gpu["files"] for gpu in ours} == slurms


@pytest.mark.parametrize("seed", [pytest.param(1, marks=pytest.mark.usual), 2, 3, 4])
@pytest.mark.own_site
def test_numbering_without_autodetect(node, seed):
    node.configure(random_site(seed + 100 * node.suite.slurm[0]))
    compare_with_slurm(node, json.loads(node.sh("gpu-adopt gpus --json"))["gpus"])


@pytest.mark.parametrize("method", ["nvml", "nvidia"])
@pytest.mark.own_site
def test_numbering_with_autodetect(node, method):
    """
    The guests have no driver, so slurmd takes its GPUs from fake_gpus.conf, as in Slurm's own tests. We get the same
    GPUs as the driver's /proc would show them. Only NVML gives links, and Slurm then wants every GPU in Gres=.
    """
    if method == "nvidia" and node.suite.slurm < (24, 11):
        pytest.skip("AutoDetect=nvidia came with Slurm 24.11")
    rng = random.Random(f"{method} {node.suite.slurm}")
    minors = rng.sample(range(13), 5)
    models = [rng.choice(["NVIDIA A100-SXM4-80GB", "Tesla V100-PCIE-32GB"]) for _ in minors]
    counts = {kind: sum(kind in model.lower() for model in models) for kind in ("v100", "a100")}
    if method == "nvml":
        links = [",".join("-1" if other == place else "0" for other in range(5)) for place in range(5)]
    else:
        links = ["(null)"] * 5
        counts[max(counts, key=counts.get)] -= 1
    fakes = "".join(f"{model.lower().replace(' ', '_')}|2|0-1|{link}|/dev/nvidia{minor}\n"
                    for model, link, minor in zip(models, links, minors))
    gres = ",".join(f"gpu:{kind}:{count}" for kind, count in counts.items() if count)
    node.configure(Site(gres=gres, gres_conf="", files={"fake_gpus.conf": fakes}, devices=DEVICES))

    node.change(f"echo AutoDetect={method} >/etc/slurm/gres.conf; mount -t tmpfs driver /proc/driver",
                ": >/etc/slurm/gres.conf; umount /proc/driver")
    for place, (minor, model) in enumerate(zip(minors, models)):
        node.write(f"/proc/driver/nvidia/gpus/0000:{0x1b + 0x20 * place:02x}:00.0/information",
                   f"Model: \t\t {model}\nGPU UUID: \t GPU-{minor}\nDevice Minor: \t {minor}\n")
    ours = json.loads(node.sh("gpu-adopt gpus --json"))["gpus"]
    node.sh(": >/etc/slurm/gres.conf")
    compare_with_slurm(node, ours)


@pytest.mark.site(Site(cgroup={"ConstrainDevices": "no"}))
def test_login_opens_no_gpu_and_is_told_why_if_the_mapping_is_unknown(node):
    node.job("alice")
    node.change("cp /etc/slurm/gres.conf /root/; echo AutoDetect=nvml >/etc/slurm/gres.conf",
                "cp /root/gres.conf /etc/slurm/")
    assert node.opens("alice") == ""
    assert "which ones Slurm uses is unknown" in node.greeting("alice")[0]
    assert "which ones Slurm uses is unknown" in node.audit()["detail"]


def test_dri_nodes_follow_their_gpu_where_slurm_leaves_them_open(node):
    node.change("""mount -t tmpfs driver /proc/driver; mount -t tmpfs class /sys/class; set -e
        for gpu in 0 1 2 3; do
            pci=0000:0$gpu:00.0 card=card$((4 - gpu)) render=renderD$((131 - gpu))
            mkdir -p /proc/driver/nvidia/gpus/$pci /run/lab/pci/$pci/drm/{$card,$render} /sys/class/drm/$card
            printf 'Model: A100\\nGPU UUID: \\t GPU-0000%s\\nDevice Minor: \\t %s\\n' $gpu $gpu \
                >/proc/driver/nvidia/gpus/$pci/information
            ln -s /run/lab/pci/$pci /sys/class/drm/$card/device
            mknod -m 666 /dev/dri/$card c 226 $((4 - gpu)); mknod -m 666 /dev/dri/$render c 226 $((131 - gpu))
        done""", "umount /proc/driver /sys/class; rm /dev/dri/*")
    node.job("bob")
    job = node.job("alice", script="opens >/run/lab/job; exec sleep 1000")
    assert node.run("alice", "echo $CUDA_VISIBLE_DEVICES $(opens)") == "GPU-00001 dri/card3 dri/renderD130 nvidia1"
    assert node.sh("cat /run/lab/job").count("dri/") == 8
    assert node.sh(f"gpu-adopt run --like {job} -- opens") == node.sh("cat /run/lab/job")
