#!/bin/sh
# Keeps a copy of the project that is compiled for Linux aarch64, and an ARM Python that runs it under QEMU.
# Needs Debian 12 or later, with the packages qemu-user and gcc-aarch64-linux-gnu, but no root access.
#   test_arm.sh FOLDER fetch          downloads Debian's arm64 Python and the aarch64 wheels of the dependencies
#   test_arm.sh FOLDER build          brings the copy up to date
#   test_arm.sh FOLDER run ARGS...    runs the ARM Python in it
set -eu
for program in apt-get qemu-aarch64 aarch64-linux-gnu-gcc; do
    command -v $program >/dev/null ||
        { echo "$program is missing. This needs Debian, with qemu-user and gcc-aarch64-linux-gnu." >&2; exit 1; }
done
mkdir -p "$1"
folder=$(cd "$1" && pwd) action=$2
root=$folder/root copy=$folder/project
shift 2

# apt reads the machine's sources, and keeps its lists and packages in the folder.
run_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" -o Dir::State="$folder/apt" \
        -o Dir::State::status=/dev/null -o Dir::Cache="$folder/apt" -o Dir::Cache::pkgcache="$folder/apt/cache" "$@"
}

print_python_version() {
    basename "$root"/usr/include/python3.* | sed s/python//
}

case $action in
fetch)
    rm -rf "$root" "$folder"/apt/archives
    mkdir -p "$root" "$folder/apt/lists/partial" "$folder/apt/archives/partial"
    run_apt update
    run_apt install --download-only --no-install-recommends python3 libpython3-dev libstdc++6 tzdata
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    version=$(print_python_version)

    # Python takes this script for itself, so that the processes which it starts are emulated too.
    # The processor has NEON, and none of the later extensions that are slow to emulate.
    cat >"$root/usr/bin/python" <<END
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$root" -0 "$root/usr/bin/python" "$root/usr/bin/python$version" "\$@"
END
    chmod +x "$root/usr/bin/python"

    "$PYTHON" tools/requirements.py stem >"$folder/requirements.txt"
    # shellcheck disable=SC2046  # one option for each release of glibc
    "$PYTHON" -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts --only-binary :all: \
        --python-version "$version" --platform manylinux2014_aarch64 $(seq -f '--platform manylinux_2_%g_aarch64' 17 36) \
        --target "$root/usr/lib/python3/dist-packages" --requirement "$folder/requirements.txt" hypothesis pandas polars pytest
    # Bytecode is the same on any processor, and this one compiles it ten times as fast.
    "$PYTHON" -m compileall -qq -x '/tests?/' "$root/usr/lib/python3" "$root/usr/lib/python$version"
    ;;
build)
    mkdir -p "$copy"
    # Sources are replaced, so that none outlives its original.
    find "$copy" -name '*.py' -delete
    tar -c --exclude='*.so' --exclude=__pycache__ \
        src tests tools benchmarks docs examples README.md LICENSE NOTICE pyproject.toml | tar -x -C "$copy"
    CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" SETUPTOOLS_EXT_SUFFIX=.so \
        CFLAGS="-DNDEBUG -fwrapv -I'$root/usr/include/python$(print_python_version)' -idirafter '$root/usr/include'" \
        "$PYTHON" setup.py --quiet build_ext --build-lib "$copy/src" --build-temp "$folder/objects"
    ;;
run)
    cd "$copy"
    export FASTNB_EMULATED=1 # QEMU ignores limits on memory, so the tests that set one are skipped
    PYTHONPATH=$copy/src:$copy PYTHONNOUSERSITE=1 OPENBLAS_NUM_THREADS=1 exec "$root/usr/bin/python" "$@"
    ;;
*)
    echo "Unknown action '$action': choose fetch, build or run." >&2
    exit 2
    ;;
esac
