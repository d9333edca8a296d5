cmake_minimum_required(VERSION 3.22)
project(besovfit LANGUAGES CXX)

option(BESOVFIT_OPENMP "Use OpenMP where the compiler has it" ON)
option(BESOVFIT_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(BESOVFIT_INSTRUCTION_SETS "baseline;avx2;avx512" CACHE STRING "The builds to make on x86-64")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_link_libraries(settings INTERFACE Eigen3::Eigen)
target_compile_definitions(settings INTERFACE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
target_compile_options(settings INTERFACE -Wall -Wextra -fno-math-errno -fno-trapping-math
                                          -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 warns about the deliberately undefined vectors in its own AVX-512 headers.
  target_compile_options(settings INTERFACE -Wno-maybe-uninitialized -Wno-uninitialized -Wno-psabi)
endif()

if(BESOVFIT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND)
  target_link_libraries(settings INTERFACE OpenMP::OpenMP_CXX)
  # Only libgomp needs help across fork. Its _OPENMP does not say whether it can pause.
  if("gomp" IN_LIST OpenMP_CXX_LIB_NAMES)
    include(CheckCXXSymbolExists)
    set(CMAKE_REQUIRED_LIBRARIES OpenMP::OpenMP_CXX)
    check_cxx_symbol_exists(omp_pause_resource_all omp.h BESOVFIT_CAN_PAUSE)
    if(BESOVFIT_CAN_PAUSE AND UNIX)
      target_compile_definitions(settings INTERFACE BESOVFIT_PAUSE_BEFORE_FORK)
    endif()
  endif()
endif()

if(BESOVFIT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  # -O1 fuses no multiply-adds, so those that are fused by hand must not be either.
  target_compile_options(settings INTERFACE ${sanitizers} -O1 -g1 -U__FP_FAST_FMA)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("int main() { return __builtin_cpu_supports(\"avx512vl\") + __x86_64__; }"
                          BESOVFIT_X86_64)
if(BESOVFIT_X86_64)
  target_compile_definitions(settings INTERFACE BESOVFIT_X86_LEVELS)
else()
  set(BESOVFIT_INSTRUCTION_SETS baseline)
endif()
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB bindings cpp/binding/*.cpp)
set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS -O1)

# One module for each instruction set. In a single binary they would share weak symbols, and
# the baseline could end up calling AVX-512 code.
foreach(name IN LISTS BESOVFIT_INSTRUCTION_SETS)
  pybind11_add_module(_core_${name} NO_EXTRAS ${sources})
  target_link_libraries(_core_${name} PRIVATE settings)
  target_compile_options(_core_${name} PRIVATE ${flags_${name}})
  target_compile_definitions(_core_${name} PRIVATE BESOVFIT_MODULE=_core_${name})
  target_precompile_headers(_core_${name} PRIVATE <Eigen/Core> <functional> <vector>)
  install(TARGETS _core_${name} LIBRARY DESTINATION besovfit)
endforeach()
set_source_files_properties(${bindings} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
