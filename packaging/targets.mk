.PHONY: install package test-clang test-aarch64 test-debian test-images

PREFIX ?= /usr/local

# The loader finds a library in /usr/local only through its cache.
install:
	@tools/install-packages build
	@$(MAKE) --no-print-directory all
	cmake --install build --prefix '$(PREFIX)'
	@if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" -eq 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

package:
	@tools/install-packages build package
	@$(MAKE) --no-print-directory all
	cpack --config build/CPackConfig.cmake

test-clang:
	@tools/install-packages build clang
	$(call build,build/clang,-DCMAKE_C_COMPILER=clang -DSHUNT_TESTS=ON)
	ctest --test-dir build/clang -j $(JOBS) --output-on-failure

test-aarch64:
	@tools/install-packages build aarch64
	@test -d build/sysroot-arm64 || packaging/sysroot arm64 build/sysroot-arm64
	$(call build,build/aarch64,--toolchain packaging/aarch64.cmake -DSHUNT_TESTS=ON)
	ctest --test-dir build/aarch64 -j $(JOBS) --output-on-failure
	qemu-aarch64 -L build/sysroot-arm64 build/aarch64/shunt demo

test-debian:
	@tools/install-packages debian
	packaging/fresh-debian build/debian

test-images:
	@tools/install-packages debian
	packaging/bare-images build/images
