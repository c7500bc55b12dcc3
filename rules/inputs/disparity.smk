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

TRAININGS = study.disparity.fits()


def fit_named(name):
    return TRAININGS[name.removeprefix("verify/")]


def fit_json(wildcards):
    return fit_named(wildcards.fit).to_json()


def fit_backend(wildcards):
    return fit_named(wildcards.fit).method(study.device).backend


def fit_code(wildcards):
    backend = fit_backend(wildcards)
    files = image_sources("dipstick.papers.ganev.training", backend.module)
    return code("train_image_gan", backend.env, *files)


def fit_envs(wildcards):
    return [env(fit_backend(wildcards).env), env("core")]


def fit_minutes(wildcards):
    return 10 + round(3 * study.disparity.cost(fit_named(wildcards.fit)).seconds / 60)
