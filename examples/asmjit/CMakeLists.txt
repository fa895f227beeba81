# cmake -S examples/asmjit -B build/asmjit && cmake --build build/asmjit
# Add -DCMAKE_PREFIX_PATH=PREFIX if libjitdump is not installed under /usr or /usr/local.
cmake_minimum_required(VERSION 3.16)
project(collatz CXX)

find_package(asmjit REQUIRED)
find_package(jitdump 0.1 REQUIRED)

add_executable(collatz collatz.cc)
target_compile_features(collatz PRIVATE cxx_std_11)
target_link_libraries(collatz PRIVATE asmjit::asmjit jitdump::jitdump)
