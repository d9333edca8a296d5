cmake_minimum_required(VERSION 3.26)
project(besovfit LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "besovfit needs the vector types of Clang or GCC. In the Visual Studio "
                      "Installer, add the component 'C++ Clang tools for Windows'.")
endif()

# clang-cl reads Microsoft's options, and Clang's own only behind this prefix.
if(CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  set(option_prefix /clang:)
endif()
function(compile_with target scope)
  list(TRANSFORM ARGN PREPEND "${option_prefix}" OUTPUT_VARIABLE options)
  target_compile_options(${target} ${scope} ${options})
endfunction()

set(BESOVFIT_OPENMP auto CACHE STRING "ON, OFF, or auto: with GCC on Linux")
option(BESOVFIT_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(BESOVFIT_INSTRUCTION_SETS native CACHE STRING "native, all, or a list that includes baseline")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

# pip unpacks both libraries in a new place for every build, which would make every object stale.
# So they are compiled from a copy that changes only when they do.
function(use_lasting_headers library)
  get_target_property(source ${library} INTERFACE_INCLUDE_DIRECTORIES)
  set(copy ${PROJECT_BINARY_DIR}/include)
  foreach(folder IN LISTS ARGN)
    execute_process(COMMAND ${CMAKE_COMMAND} -E copy_directory_if_different ${source}/${folder}
                            ${copy}/${folder} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  set_target_properties(${library} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${copy})
endfunction()
use_lasting_headers(pybind11::pybind11_headers pybind11)
use_lasting_headers(Eigen3::Eigen Eigen unsupported/Eigen/CXX11)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_link_libraries(settings INTERFACE Eigen3::Eigen)
target_compile_definitions(settings INTERFACE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
compile_with(settings INTERFACE -Wall -Wextra -Wno-psabi -fno-math-errno -fno-trapping-math
             -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 warns about the deliberately undefined vectors in its own AVX-512 headers.
  target_compile_options(settings INTERFACE -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

# Packages that use Clang's OpenMP, or any on macOS and Windows, each bring a runtime of their own,
# and a process that loads two can abort. Eigen's pool of threads serves there.
if(BESOVFIT_OPENMP STREQUAL "auto")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT APPLE AND NOT WIN32)
    find_package(OpenMP COMPONENTS CXX)
  endif()
elseif(BESOVFIT_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
add_library(threading INTERFACE)
if(OpenMP_CXX_FOUND)
  target_link_libraries(threading INTERFACE OpenMP::OpenMP_CXX)
  # Only libgomp needs help across fork. Its _OPENMP does not say whether it can pause.
  if("gomp" IN_LIST OpenMP_CXX_LIB_NAMES)
    include(CheckCXXSymbolExists)
    set(CMAKE_REQUIRED_LIBRARIES OpenMP::OpenMP_CXX)
    check_cxx_symbol_exists(omp_pause_resource_all omp.h BESOVFIT_CAN_PAUSE)
    if(BESOVFIT_CAN_PAUSE AND UNIX)
      target_compile_definitions(threading INTERFACE BESOVFIT_PAUSE_BEFORE_FORK)
    endif()
  endif()
else()
  find_package(Threads REQUIRED)
  target_link_libraries(threading INTERFACE Threads::Threads)
endif()

if(BESOVFIT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  # -O1 fuses no multiply-adds, so those that are fused by hand must not be either.
  target_compile_options(settings INTERFACE ${sanitizers} -O1 -g1 -DBESOVFIT_UNFUSED)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("int main() { return __x86_64__; }" BESOVFIT_X86_64)
if(NOT BESOVFIT_X86_64)
  set(instruction_sets baseline)
elseif(NOT BESOVFIT_INSTRUCTION_SETS MATCHES "^(native|all)$")
  set(instruction_sets ${BESOVFIT_INSTRUCTION_SETS})
elseif(BESOVFIT_INSTRUCTION_SETS STREQUAL "all" OR CMAKE_CROSSCOMPILING)
  set(instruction_sets baseline avx2 avx512)
else()
  # The same question that the package asks when it is imported.
  file(CONFIGURE OUTPUT processor.cpp CONTENT [[
    #include <cstdio>
    #include "@PROJECT_SOURCE_DIR@/cpp/simd/processor.hpp"
    int main() { for (auto& name : besovfit::instruction_sets()) std::printf("%s;", name.c_str()); }
  ]] @ONLY)
  try_run(status compiled ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/processor.cpp
          RUN_OUTPUT_VARIABLE instruction_sets)
  if(NOT compiled OR NOT status EQUAL 0)
    message(FATAL_ERROR "Cannot tell what this processor runs: set BESOVFIT_INSTRUCTION_SETS")
  endif()
  list(REMOVE_ITEM instruction_sets "")
endif()

# In a folder of their own the objects outlive the cache, which is cleared for each `pip install`.
add_subdirectory(cpp)
