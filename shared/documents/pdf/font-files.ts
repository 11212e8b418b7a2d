/** Roboto has the European alphabets, and Noto has Chinese. Each is a path in a package; a bundle has them under fonts/. */
export const FONT_FILES = {
  Roboto: {
    normal: 'pdfmake/fonts/Roboto/Roboto-Regular.ttf',
    bold: 'pdfmake/fonts/Roboto/Roboto-Medium.ttf',
  },
  Noto: {
    normal: '@expo-google-fonts/noto-sans-sc/400Regular/NotoSansSC_400Regular.ttf',
    bold: '@expo-google-fonts/noto-sans-sc/700Bold/NotoSansSC_700Bold.ttf',
  },
};

export type Family = keyof typeof FONT_FILES;
