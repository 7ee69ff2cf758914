/* It counted conflicts only in emulation. Here the report of a run does. */
#pragma once

#define cutilBankChecker(array, index) array[index]
