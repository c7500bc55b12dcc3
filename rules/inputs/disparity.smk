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
    return FITS[wildcards.fit].to_json()


def fit_backend(wildcards):
    return FITS[wildcards.fit].method(study.device).backend


def fit_code(wildcards):
    backend = fit_backend(wildcards)
    files = sources("dipstick.papers.ganev.training", backend.module)
    return code("train_image_gan", backend.env, *files)


def fit_envs(wildcards):
    return [env(fit_backend(wildcards).env), env("core")]


def fit_minutes(wildcards):
    return 10 + round(3 * study.disparity.cost(FITS[wildcards.fit]).seconds / 60)
