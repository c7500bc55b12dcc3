from dataclasses import asdict

from dipstick.papers.ganev import mnist

if study.mnist_dir:
    try:
        IDX_FILES = mnist.locate(study.mnist_dir)
    except ValueError as error:
        sys.exit(str(error))
elif study.disparity.images == "mnist":
    IDX_FILES = expand("results/mnist/{name}", name=mnist.SHA256)
else:
    IDX_FILES = []


def fit_json(wildcards):
    return json.dumps(asdict(FITS[wildcards.fit]))


def fit_backend(wildcards):
    return FITS[wildcards.fit].method(study.device).backend


def fit_code(wildcards):
    backend = fit_backend(wildcards)
    modules = sources("dipstick.papers.ganev.training", backend.module)
    return fingerprint(*modules, script("train_image_gan"), env(backend.env))


def fit_envs(wildcards):
    return [env(fit_backend(wildcards).env), env("core")]


def fit_minutes(wildcards):
    return 10 + round(3 * study.disparity.fit_seconds(FITS[wildcards.fit]) / 60)
