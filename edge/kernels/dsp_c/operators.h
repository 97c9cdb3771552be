/* The operations that GCC and Clang spell alike for every processor's vector types. */
INLINE Floats floats_add(Floats a, Floats b) { return a + b; }
INLINE Floats floats_sub(Floats a, Floats b) { return a - b; }
INLINE Floats floats_mul(Floats a, Floats b) { return a * b; }
INLINE Doubles doubles_add(Doubles a, Doubles b) { return a + b; }
INLINE Doubles doubles_sub(Doubles a, Doubles b) { return a - b; }
INLINE Doubles doubles_mul(Doubles a, Doubles b) { return a * b; }
INLINE Keys keys_xor(Keys a, Keys b) { return a ^ b; }

INLINE void keys_exchange(Keys *a, Keys *b, int distance)
{
    Floats first = (Floats)*a, second = (Floats)*b;
    floats_exchange(&first, &second, distance);
    *a = (Keys)first;
    *b = (Keys)second;
}
