/* SPDX-License-Identifier: BSD-3-Clause */

/* Ordinary C, with no care taken for a verifier. Each entry works on 512 arbitrary bytes. */

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define NOINLINE __attribute__((noinline))

u64
sort_and_search(void *input)
{
	u32 *words = input;
	u32 low = 0, high = 127;

	for (u32 i = 1; i < 127; i++) {
		u32 word = words[i], j = i;

		for (; j > 0 && words[j - 1] > word; j--) {
			words[j] = words[j - 1];
		}
		words[j] = word;
	}
	while (low < high) {
		u32 middle = (low + high) / 2;

		if (words[middle] < words[127]) {
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low;
}

static NOINLINE u64
read_varint(const u8 **next, const u8 *end)
{
	u64 value = 0;

	for (int shift = 0; *next < end && shift < 64; shift += 7) {
		u8 byte = *(*next)++;

		value |= (u64)(byte & 127) << shift;
		if (byte < 128) {
			break;
		}
	}
	return value;
}

u64
sum_varints(void *input)
{
	const u8 *bytes = input;
	const u8 *next = bytes;
	u64 sum = 0;

	while (next < bytes + 512) {
		sum = sum * 31 + read_varint(&next, bytes + 512);
		sum ^= read_varint(&next, bytes + 512);
	}
	return sum;
}

static const char *const names[] = {"zero", "one", "two", "three", "four", "five", "six", "seven"};
static const unsigned short primes[] = {2, 3, 5, 7, 11, 13, 1009, 65521};

u64
spell_from_tables(void *input)
{
	u8 *bytes = input;
	u64 product = 1;
	u8 *out = bytes + 64;

	for (int i = 0; i < 64; i++) {
		for (const char *name = names[bytes[i] % 8]; *name != '\0'; name++) {
			*out++ = *name;
		}
		product = product * primes[bytes[i] >> 5] + "0123456789abcdef"[bytes[i] & 15];
	}
	return product;
}

static NOINLINE u64
hash_text(const char *text)
{
	volatile u64 hash[4] = {5381, 1, 2, 3};

	for (; *text != '\0'; text++) {
		hash[*text & 3] = hash[0] * 33 + *text;
	}
	return hash[0] ^ hash[1] ^ hash[2] ^ hash[3];
}

/* It fills its buffer from the end, so its code need never name the buffer's start. */
static NOINLINE u64
hash_decimal(u64 number)
{
	char digits[24], *first = digits + 23;

	*first = '\0';
	do {
		*--first = (char)('0' + number % 10);
		number /= 10;
	} while (number != 0);
	return hash_text(first);
}

__attribute__((section("elsewhere"))) u64
nest_frames(void *input)
{
	const u64 *words = input;
	volatile u64 kept[8];
	u64 sum = 0;

	for (int i = 0; i < 8; i++) {
		kept[i] = hash_decimal(words[i]);
	}
	for (int i = 0; i < 8; i++) {
		sum = sum * 3 + kept[words[i] & 7];
	}
	return sum;
}

u64
mix_signs(void *input)
{
	const signed char *bytes = input;
	const short *halves = input;
	const int *words = input;
	u64 sum = 0;

	for (int i = 0; i < 128; i++) {
		sum += bytes[i] < halves[i] >> 8 ? words[i] >> (i & 31)
						 : (long long)bytes[i] * halves[i];
		sum ^= __builtin_bswap32(words[i]) + (u64)__builtin_bswap16(halves[i]);
	}
	return __builtin_bswap64(sum);
}

u64
update_atomically(void *input)
{
	u64 *words = input;
	u64 sum = 0;

	for (int i = 0; i < 60; i += 4) {
		__sync_fetch_and_add(&words[i], 7);
		sum += __sync_fetch_and_xor(&words[i + 1], sum);
		sum += __sync_lock_test_and_set(&words[i + 2], sum);
		sum += __sync_val_compare_and_swap(&words[i + 3], words[i + 3] | 1, sum);
	}
	return sum;
}

static u64 total = 1000;
static u64 counts[256];
static u64 *volatile cursor = &counts[3];

u64
count_in_variables(void *input)
{
	total += ++counts[*(u8 *)input];
	return total + ++*cursor;
}
