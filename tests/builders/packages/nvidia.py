"""Imitations of NVIDIA's downloads, laid out like the real ones."""

import hashlib

INSTALLER = r"""#!/bin/bash
for word; do case $word in --toolkitpath=*) cd "${word#*=}" ;; --fail) exit 3 ;; esac; done
mkdir -p bin pkgconfig nvvm/bin extras/CUPTI/{lib64,include} targets/x86_64-linux/{include,lib/stubs}
ln -s targets/x86_64-linux/lib lib64
ln -s targets/x86_64-linux/include include
touch bin/{fatbinary,nvlink,ptxas} nvvm/bin/cicc extras/CUPTI/{lib64/libcupti.so,include/cupti.h}
touch lib64/lib{cublas,cudart,cufft,curand,cusparse}.so lib64/stubs/libcublas.so
printf '#define CUBLAS_VER_%s\n' 'MAJOR 12' 'MINOR 6' 'PATCH 4' > include/cublas_api.h
echo 'int cuInit;' | gcc -shared -x c - -Wl,-soname,libcuda.so.1 -o lib64/stubs/libcuda.so
printf 'cudaroot=/usr/local/cuda-12.6\n' > pkgconfig/cudart-12.6.pc
printf '#!/bin/sh\ncase $* in *sm_35*) echo "Unsupported gpu architecture"; exit 1 ;; esac\necho "$@"\n' > bin/nvcc
printf '#!/bin/sh\necho "GPU 0: one"; echo "GPU 1: two"\n' > bin/nvidia-smi
chmod +x bin/*
"""
SELF_EXTRACTING = f'cat > "$4/cuda-installer" <<\'END\'\n{INSTALLER}END\nchmod +x "$4/cuda-installer"\n'

NEEDS_CUDA = [("CUDA", "12.6.0"), ("cuDNN", "9.5.0.50")]


def add_cuda(site, version="12.6.0", **parameters):
    (site.sources / "cuda.run").write_text(SELF_EXTRACTING)
    checksums = [hashlib.sha256(SELF_EXTRACTING.encode()).hexdigest()]
    return site.recipe("CUDA", version=version, easyblock=None, sources=["cuda.run"], checksums=checksums, **parameters)


def add_cudnn(site):
    files = {"include/cudnn.h": "", "lib/libcudnn_static.a": ""}
    paths = {"files": ["include/cudnn.h", "lib64/libcudnn_static.a"], "dirs": []}
    return site.recipe(
        "cuDNN", version="9.5.0.50", easyblock=None, files=files, dependencies=NEEDS_CUDA[:1], sanity_check_paths=paths
    )
