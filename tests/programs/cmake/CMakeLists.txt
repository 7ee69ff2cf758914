cmake_minimum_required(VERSION 3.18)
project(project LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)

# Only device code needs the first library.
add_library(leaf STATIC ../linking/leaf.cu)
add_library(kernel STATIC kernel.cu)
set_target_properties(kernel PROPERTIES CUDA_ARCHITECTURES "12;70-real")
target_include_directories(kernel PRIVATE "${CMAKE_BINARY_DIR}/made here")
target_link_libraries(kernel PRIVATE leaf)

add_executable(program main.cpp)
set_target_properties(program PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_link_libraries(program PRIVATE kernel CUDA::cudart)
